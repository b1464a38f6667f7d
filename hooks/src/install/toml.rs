//! Changes one table of a TOML file, and leaves the rest as it was written.

use serde_json::Value;
use toml_edit::{DocumentMut, InlineTable, Item, Table, TableLike};

/// Errors say what is wrong with the file.
pub struct Toml(DocumentMut);

impl Toml {
    pub fn parse(text: &str) -> Result<Self, String> {
        text.parse()
            .map(Self)
            .map_err(|error: toml_edit::TomlError| error.to_string())
    }

    pub fn text(self) -> String {
        self.0.to_string()
    }

    fn get(&self, keys: &[&str]) -> Option<&Item> {
        keys.iter()
            .try_fold(self.0.as_item(), |item, key| item.get(key))
    }

    /// What is at `keys`, for reading only. Null if there is nothing.
    pub fn value(&self, keys: &[&str]) -> Value {
        self.get(keys).map(to_json).unwrap_or_default()
    }

    /// Sets each field of the table at `keys`, at any depth, or removes it if it is null. Others that the
    /// user gave it stay.
    pub fn merge(&mut self, keys: &[&str], fields: &Value) -> Result<(), String> {
        for (name, value) in fields.as_object().into_iter().flatten() {
            let inner = [keys, &[name.as_str()]].concat();
            match value {
                Value::Null => drop(self.remove(&inner)),
                Value::Object(_) => self.merge(&inner, value)?,
                _ if self.value(&inner) == *value => {}
                _ => self.insert(keys, name, from_json(value).into())?,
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
            let fresh = if item.is_inline_table() {
                InlineTable::new().into()
            } else {
                Item::Table(table)
            };
            item = item
                .as_table_like_mut()
                .ok_or_else(misfit)?
                .entry(key)
                .or_insert(fresh);
        }
        item.as_table_like_mut().ok_or_else(misfit)
    }
}

/// Our settings hold only text and lists of it.
fn from_json(value: &Value) -> toml_edit::Value {
    match value {
        Value::Array(items) => items.iter().map(from_json).collect(),
        text => text.as_str().unwrap_or_default().into(),
    }
}

fn to_json(item: &Item) -> Value {
    match (item.as_array(), item.as_table_like()) {
        (Some(items), _) => items
            .iter()
            .map(|item| to_json(&item.clone().into()))
            .collect(),
        (_, Some(table)) => table
            .iter()
            .map(|(name, item)| (name, to_json(item)))
            .collect(),
        _ => match item.as_value() {
            Some(toml_edit::Value::Boolean(flag)) => (*flag.value()).into(),
            Some(toml_edit::Value::Integer(number)) => (*number.value()).into(),
            Some(toml_edit::Value::Float(number)) => (*number.value()).into(),
            _ => item.as_str().into(),
        },
    }
}
