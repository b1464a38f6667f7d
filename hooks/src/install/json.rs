//! Changes one place in a JSON file, and leaves the rest as it was written, comments included.

use jsonc_parser::{
    ParseOptions,
    cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode},
};
use serde_json::Value;

/// Comments and trailing commas, as editors allow, and nothing that would hide a slip of the hand.
const DIALECT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// Errors say what is wrong with the file.
pub struct Json {
    root: CstRootNode,
    /// Nothing was changed, so the text is to stay as it is.
    original: Option<String>,
}

impl Json {
    pub fn parse(text: &str) -> Result<Self, String> {
        let source = if text.trim().is_empty() { "{}\n" } else { text };
        let root = CstRootNode::parse(source, &DIALECT).map_err(|error| error.to_string())?;
        root.object_value_or_create().ok_or("it holds no JSON object")?;
        Ok(Self { root, original: Some(text.to_owned()) })
    }

    /// Empty if nothing is left in it.
    pub fn text(self) -> String {
        let text = self.root.to_string();
        self.original.unwrap_or(if text.split_whitespace().collect::<String>() == "{}" {
            String::new()
        } else {
            text
        })
    }

    pub fn get(&self, keys: &[&str]) -> Option<Value> {
        self.property(keys)?.value()?.to_serde_value()
    }

    /// Sets each field of the object at `keys`. Others that the user gave it stay.
    pub fn merge(&mut self, keys: &[&str], fields: &Value) -> Result<(), String> {
        let object = self.object(keys)?;
        for (name, value) in fields.as_object().into_iter().flatten() {
            match last_named(&object, name) {
                Some(known)
                    if known.value().and_then(|known| known.to_serde_value()).as_ref() == Some(value) =>
                {
                    continue;
                }
                Some(known) => known.set_value(input(value)),
                None => drop(object.append(name, input(value))),
            }
            self.original = None;
        }
        Ok(())
    }

    /// Removes what is at `keys`, and each object that is left empty.
    pub fn remove(&mut self, keys: &[&str]) {
        if let Some(property) = self.property(keys) {
            property.remove();
            self.original = None;
            self.remove_if_empty(&keys[..keys.len() - 1]);
        }
    }

    /// Adds `item` to the end of the list at `keys`.
    pub fn push(&mut self, keys: &[&str], item: &Value) -> Result<(), String> {
        let (name, above) = keys.split_last().ok_or("no list is named")?;
        let object = self.object(above)?;
        let property =
            last_named(&object, name).unwrap_or_else(|| object.append(name, CstInputValue::Array(vec![])));
        property.array_value().ok_or(format!("`{}` is not a list", keys.join(".")))?.append(input(item));
        self.original = None;
        Ok(())
    }

    /// Removes `item` from the list at `keys`, and the list if that empties it.
    pub fn pull(&mut self, keys: &[&str], item: &Value) {
        for found in
            self.items(keys).into_iter().filter(|found| found.to_serde_value().as_ref() == Some(item))
        {
            found.remove();
            self.original = None;
            self.remove_if_empty(keys);
        }
    }

    /// Each hook's object under `event`, with its command.
    pub fn hooks(&self, event: &str) -> Vec<(CstObject, String)> {
        let groups = self.items(&["hooks", event]).into_iter();
        let hooks = groups
            .filter_map(|group| group.as_object()?.array_value("hooks"))
            .flat_map(|hooks| hooks.elements());
        let command =
            |hook: CstNode| Some((hook.as_object()?, hook.to_serde_value()?["command"].as_str()?.to_owned()));
        hooks.filter_map(command).collect()
    }

    pub fn set_command(&mut self, hook: &CstObject, command: &str) {
        last_named(hook, "command").into_iter().for_each(|property| property.set_value(command.into()));
        self.original = None;
    }

    /// Removes a hook under `event`, and its group if it was the only one there.
    pub fn remove_hook(&mut self, event: &str, hook: CstObject) {
        let siblings = hook.parent().and_then(|list| list.as_array()).as_ref().map(CstArray::elements);
        let group = hook.ancestors().find_map(|above| above.as_object());
        group.filter(|_| siblings.is_some_and(|siblings| siblings.len() == 1)).unwrap_or(hook).remove();
        self.original = None;
        self.remove_if_empty(&["hooks", event]);
    }

    /// One that holds only a comment is not empty.
    fn remove_if_empty(&mut self, keys: &[&str]) {
        let value = self.property(keys).and_then(|property| property.value());
        if value.is_some_and(|value| {
            value
                .children()
                .iter()
                .all(|child| child.is_token() || (child.is_trivia() && !child.is_comment()))
        }) {
            self.remove(keys);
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
        let object =
            if above.is_empty() { self.root.object_value() } else { self.property(above)?.object_value() };
        last_named(&object?, name)
    }

    /// The object at `keys`, made if need be.
    fn object(&self, keys: &[&str]) -> Result<CstObject, String> {
        keys.iter().try_fold(self.root.object_value_or_set(), |object, name| {
            let property = last_named(&object, name)
                .unwrap_or_else(|| object.append(name, CstInputValue::Object(vec![])));
            property.object_value().ok_or(format!("`{name}` is not an object"))
        })
    }
}

/// Of two with one name, a harness reads the last.
fn last_named(object: &CstObject, name: &str) -> Option<CstObjectProp> {
    object.properties().into_iter().rfind(|property| property.decoded_name().as_deref() == Some(name))
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(name, value)| (name.clone(), input(value))).collect())
        }
    }
}
