//! Changes one table of a TOML file, and leaves the rest as it was written.

use serde_json::Value;
use toml_edit::{DocumentMut, InlineTable, Item, Table, TableLike};

/// Errors say what is wrong with the file.
pub struct Toml(DocumentMut);

impl Toml {
    pub fn parse(text: &str) -> Result<Self, String> {
        text.parse().map(Self).map_err(|error: toml_edit::TomlError| error.to_string())
    }

    pub fn text(self) -> String {
        self.0.to_string()
    }

    pub fn get(&self, keys: &[&str]) -> Option<&Item> {
        keys.iter().try_fold(self.0.as_item(), |item, key| item.get(key))
    }

    /// Sets each field of the table at `keys`. Others that the user gave it stay.
    pub fn merge(&mut self, keys: &[&str], fields: &Value) -> Result<(), String> {
        let table = self.table(keys)?;
        for (name, value) in fields.as_object().into_iter().flatten() {
            if table.get(name).map(to_json).as_ref() != Some(value) {
                table.insert(name, from_json(value).into());
            }
        }
        Ok(())
    }

    pub fn insert(&mut self, keys: &[&str], name: &str, item: Item) -> Result<(), String> {
        self.table(keys)?.insert(name, item);
        Ok(())
    }

    /// Tables above it that were never written out go with it.
    pub fn remove(&mut self, keys: &[&str]) -> Option<Item> {
        self.get(keys)?;
        let (name, above) = keys.split_last()?;
        self.table(above).ok()?.remove(name)
    }

    /// The table at `keys`, made if need be.
    fn table(&mut self, keys: &[&str]) -> Result<&mut dyn TableLike, String> {
        let mut item = self.0.as_item_mut();
        let misfit = || format!("`{}` is not a table", keys.join("."));
        for key in keys {
            let mut table = Table::new();
            table.set_implicit(true);
            let fresh = if item.is_inline_table() { InlineTable::new().into() } else { Item::Table(table) };
            item = item.as_table_like_mut().ok_or_else(misfit)?.entry(key).or_insert(fresh);
        }
        item.as_table_like_mut().ok_or_else(misfit)
    }
}

/// Our settings hold only text, lists and tables.
fn from_json(value: &Value) -> toml_edit::Value {
    match value {
        Value::Array(items) => items.iter().map(from_json).collect(),
        Value::Object(fields) => fields.iter().map(|(name, value)| (name, from_json(value))).collect(),
        text => text.as_str().unwrap_or_default().into(),
    }
}

fn to_json(item: &Item) -> Value {
    match (item.as_array(), item.as_table_like()) {
        (Some(items), _) => items.iter().map(|item| to_json(&item.clone().into())).collect(),
        (_, Some(table)) => table.iter().map(|(name, item)| (name, to_json(item))).collect(),
        _ => item.as_str().into(),
    }
}
