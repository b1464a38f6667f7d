//! Changes one place in a JSON file, and leaves the rest as it was written, comments included.

use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode},
};
use serde_json::Value;

use super::{dialect::Dialect, surrogates::Mask};

/// Errors say what is wrong with the file.
pub struct Json {
    root: CstRootNode,
    mask: Mask,
    /// Nothing was changed, so the text is to stay as it is.
    original: Option<String>,
}

/// Nothing that would hide a slip of the hand.
fn options(dialect: Dialect) -> ParseOptions {
    ParseOptions {
        allow_comments: dialect.comments,
        allow_trailing_commas: dialect.trailing_commas,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    }
}

/// What `text` holds, for reading only. Null if it is no JSON.
pub fn value_of(text: &str) -> Value {
    let parse = |mask: Mask| CstRootNode::parse(&mask.hide(text), &options(Dialect::WIDEST)).ok();
    let root = Mask::for_text(text).ok().and_then(parse);
    root.and_then(|root| root.to_serde_value())
        .unwrap_or_default()
}

impl Json {
    pub fn parse(text: &str) -> Result<Self, String> {
        Self::parse_as(text, Dialect::WIDEST)
    }

    pub fn parse_as(text: &str, dialect: Dialect) -> Result<Self, String> {
        let mask = Mask::for_text(text)?;
        let source = mask.hide(if text.trim().is_empty() { "{}\n" } else { text });
        let root =
            CstRootNode::parse(&source, &options(dialect)).map_err(|error| error.to_string())?;
        root.object_value_or_create()
            .ok_or("it holds no JSON object")?;
        Ok(Self {
            root,
            mask,
            original: Some(text.to_owned()),
        })
    }

    pub fn text(self) -> String {
        self.original
            .unwrap_or_else(|| self.mask.reveal(&self.root.to_string()))
    }

    pub fn has(&self, keys: &[&str]) -> bool {
        self.property(keys).is_some()
    }

    pub fn has_item(&self, keys: &[&str], item: &Value) -> bool {
        self.items(keys)
            .iter()
            .any(|found| found.to_serde_value().as_ref() == Some(item))
    }

    pub fn get(&self, keys: &[&str]) -> Option<Value> {
        self.property(keys)?.value()?.to_serde_value()
    }

    /// Sets each field of the object at `keys`, at any depth, or removes it if it is null. Others that the
    /// user gave it stay.
    pub fn merge(&mut self, keys: &[&str], fields: &Value) -> Result<(), String> {
        let object = self.object(keys)?;
        for (name, value) in fields.as_object().into_iter().flatten() {
            let inner = [keys, &[name.as_str()]].concat();
            match value {
                Value::Null => self.remove(&inner),
                Value::Object(_) => self.merge(&inner, value)?,
                _ if self.get(&inner).as_ref() == Some(value) => {}
                _ => {
                    match last_named(&object, name) {
                        Some(known) => known.set_value(input(value)),
                        None => drop(object.append(name, input(value))),
                    }
                    self.original = None;
                }
            }
        }
        Ok(())
    }

    pub fn remove(&mut self, keys: &[&str]) {
        if let Some(property) = self.property(keys) {
            property.remove();
            self.original = None;
        }
    }

    /// Adds `item` to the end of the list at `keys`.
    pub fn add_item(&mut self, keys: &[&str], item: &Value) -> Result<(), String> {
        let (name, above) = keys.split_last().ok_or("no list is named")?;
        let object = self.object(above)?;
        let property = last_named(&object, name)
            .unwrap_or_else(|| object.append(name, CstInputValue::Array(vec![])));
        property
            .array_value()
            .ok_or(format!("`{}` is not a list", keys.join(".")))?
            .append(input(item));
        self.original = None;
        Ok(())
    }

    /// Removes `item` from the list at `keys`.
    pub fn remove_item(&mut self, keys: &[&str], item: &Value) {
        for found in self.items(keys) {
            if found.to_serde_value().as_ref() == Some(item) {
                found.remove();
                self.original = None;
            }
        }
    }

    /// Each hook's object under `event`, with its command.
    pub fn hooks(&self, event: &str) -> Vec<(CstObject, String)> {
        let groups = self.items(&["hooks", event]).into_iter();
        let lists = groups.filter_map(|group| group.as_object()?.array_value("hooks"));
        let with_command = |hook: CstNode| {
            let command = hook.to_serde_value()?["command"].as_str()?.to_owned();
            Some((hook.as_object()?, command))
        };
        lists
            .flat_map(|list| list.elements())
            .filter_map(with_command)
            .collect()
    }

    pub fn set_command(&mut self, hook: &CstObject, command: &str) {
        if let Some(property) = last_named(hook, "command") {
            property.set_value(command.into());
            self.original = None;
        }
    }

    /// Removes a hook, and its group if it was the only one there.
    pub fn remove_hook(&mut self, hook: CstObject) {
        let list = hook.parent().and_then(|list| list.as_array());
        let is_alone = list.is_some_and(|list| list.elements().len() == 1);
        let group = hook.ancestors().find_map(|above| above.as_object());
        match group {
            Some(group) if is_alone => group.remove(),
            _ => hook.remove(),
        }
        self.original = None;
    }

    fn is_changed(&self) -> bool {
        self.original.is_none()
    }

    /// Deals with the object or list at `keys` if a change has emptied it. It goes if setup had added it, and
    /// otherwise closes up again.
    pub fn clean_up(&mut self, keys: &[&str], was_added: bool) {
        if !self.is_changed() {
            return;
        }
        let Some(property) = self.property(keys) else {
            return;
        };
        let Some(value) = property.value().filter(is_empty) else {
            return;
        };
        if was_added {
            property.remove();
        } else if value.as_array().is_some() {
            property.set_value(CstInputValue::Array(Vec::new()));
        } else {
            property.set_value(CstInputValue::Object(Vec::new()));
        }
    }

    /// Closes up the outermost object, if a change has emptied it.
    pub fn clean_up_root(&mut self) {
        if self.is_changed() && self.root.value().as_ref().is_some_and(is_empty) {
            self.root.set_value(CstInputValue::Object(Vec::new()));
        }
    }

    fn items(&self, keys: &[&str]) -> Vec<CstNode> {
        self.property(keys)
            .and_then(|property| property.array_value())
            .map(|list| list.elements())
            .unwrap_or_default()
    }

    fn property(&self, keys: &[&str]) -> Option<CstObjectProp> {
        let (name, above) = keys.split_last()?;
        let object = if above.is_empty() {
            self.root.object_value()
        } else {
            self.property(above)?.object_value()
        };
        last_named(&object?, name)
    }

    /// The object at `keys`, made if need be.
    fn object(&self, keys: &[&str]) -> Result<CstObject, String> {
        keys.iter()
            .try_fold(self.root.object_value_or_set(), |object, name| {
                let property = last_named(&object, name)
                    .unwrap_or_else(|| object.append(name, CstInputValue::Object(vec![])));
                property
                    .object_value()
                    .ok_or(format!("`{name}` is not an object"))
            })
    }
}

/// An object or list that holds only a comment is not empty.
fn is_empty(value: &CstNode) -> bool {
    let is_container = value.as_object().is_some() || value.as_array().is_some();
    let is_nothing =
        |child: &CstNode| child.is_token() || (child.is_trivia() && !child.is_comment());
    is_container && value.children().iter().all(is_nothing)
}

/// Of two with one name, a harness reads the last.
fn last_named(object: &CstObject, name: &str) -> Option<CstObjectProp> {
    object
        .properties()
        .into_iter()
        .rfind(|property| property.decoded_name().as_deref() == Some(name))
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields
                .iter()
                .map(|(name, value)| (name.clone(), input(value)))
                .collect(),
        ),
    }
}
