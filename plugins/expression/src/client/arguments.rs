//! What Python passes: plain values, Earth Engine's objects, and collections of both.

use geowarrant_kit::prelude::*;

use crate::Id;

/// A node, with the class whose methods it has.
#[derive(Clone)]
pub struct Object {
    pub class: String,
    pub node: Id,
}

#[derive(Clone)]
pub enum Given {
    Json(Value),
    /// With an object somewhere in it.
    List(Vec<Given>),
    /// Likewise.
    Dictionary(Vec<(String, Given)>),
    Object(Object),
}

#[derive(Clone, Default)]
pub struct Arguments {
    pub positional: Vec<Given>,
    pub keywords: Vec<(String, Given)>,
}

impl Object {
    pub fn new(class: &str, node: Id) -> Self {
        Self { class: class.to_owned(), node }
    }

    #[must_use]
    pub fn cast(&self, class: &str) -> Self {
        Self::new(class, self.node)
    }

    pub fn is_collection(&self) -> bool {
        self.class.ends_with("Collection")
    }
}

impl From<Object> for Given {
    fn from(object: Object) -> Self {
        Self::Object(object)
    }
}

impl From<Value> for Given {
    fn from(value: Value) -> Self {
        Self::Json(value)
    }
}

impl From<&str> for Given {
    fn from(text: &str) -> Self {
        Self::Json(text.into())
    }
}

impl Given {
    pub const NONE: Self = Self::Json(Value::Null);

    pub fn list(items: Vec<Self>) -> Self {
        match items.iter().all(|item| matches!(item, Self::Json(_))) {
            true => Self::Json(items.into_iter().filter_map(Self::into_json).collect()),
            false => Self::List(items),
        }
    }

    pub fn dictionary(members: Vec<(String, Self)>) -> Self {
        match members.iter().all(|(_, member)| matches!(member, Self::Json(_))) {
            true => {
                Self::Json(members.into_iter().filter_map(|(key, member)| Some((key, member.into_json()?))).collect())
            }
            false => Self::Dictionary(members),
        }
    }

    pub fn into_json(self) -> Option<Value> {
        if let Self::Json(value) = self { Some(value) } else { None }
    }

    /// Null for anything with an object in it.
    pub fn json(&self) -> &Value {
        if let Self::Json(value) = self { value } else { &Value::Null }
    }

    pub fn object(&self) -> Option<&Object> {
        if let Self::Object(object) = self { Some(object) } else { None }
    }

    pub fn items(&self) -> Option<Vec<Self>> {
        match self {
            Self::Json(Value::Array(items)) => Some(items.iter().cloned().map(Self::Json).collect()),
            Self::List(items) => Some(items.clone()),
            _ => None,
        }
    }

    pub fn members(&self) -> Option<Vec<(String, Self)>> {
        match self {
            Self::Json(Value::Object(members)) => {
                Some(members.iter().map(|(key, value)| (key.clone(), value.clone().into())).collect())
            }
            Self::Dictionary(members) => Some(members.clone()),
            _ => None,
        }
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::Json(Value::Null))
    }

    #[must_use]
    pub fn or(self, default: impl Into<Value>) -> Self {
        if self.is_none() { Self::Json(default.into()) } else { self }
    }

    /// Of a Python value, the class that it stands for.
    pub fn class(&self) -> &str {
        match self {
            Self::Object(object) => &object.class,
            Self::Json(Value::Null) => "None",
            Self::Json(Value::Bool(_) | Value::Number(_)) => "Number",
            Self::Json(Value::String(_)) => "String",
            Self::Json(Value::Array(_)) | Self::List(_) => "List",
            Self::Json(Value::Object(_)) | Self::Dictionary(_) => "Dictionary",
        }
    }
}

impl Arguments {
    pub fn of(positional: impl IntoIterator<Item = Given>) -> Self {
        Self { positional: positional.into_iter().collect(), keywords: Vec::new() }
    }

    pub fn by_name<const N: usize>(keywords: [(&str, Given); N]) -> Self {
        Self {
            positional: Vec::new(),
            keywords: keywords.into_iter().map(|(name, given)| (name.to_owned(), given)).collect(),
        }
    }

    #[must_use]
    pub fn after(mut self, first: impl Into<Given>) -> Self {
        self.positional.insert(0, first.into());
        self
    }

    /// One for each name, with None for those left out.
    pub fn named<const N: usize>(self, function: &str, names: [&str; N]) -> Result<[Given; N]> {
        let mut given = self.in_order(&format!("{function}({})", names.join(", ")), &names)?.into_iter();
        Ok(std::array::from_fn(|_| given.next().unwrap_or(Given::NONE)))
    }

    /// A keyword may end in `_`, where it is one of Python's, or begin with `opt_`, as in older code.
    pub(super) fn in_order(self, call: &str, names: &[&str]) -> Result<Vec<Given>> {
        if self.positional.len() > names.len() {
            bail_argument!(
                "{call} takes no more than {} argument(s), and is given {}.",
                names.len(),
                self.positional.len()
            );
        }
        let mut given = Vec::from_iter(self.positional.into_iter().map(Some));
        given.resize(names.len(), None);
        for (keyword, value) in self.keywords {
            let bare = keyword.trim_start_matches("opt_").trim_end_matches('_');
            let place = names.iter().position(|name| *name == keyword || *name == bare);
            let place = place.ok_or_else(|| err_argument!("{call} has no argument {:?}.", clip(&keyword, 60)))?;
            if given[place].replace(value).is_some() {
                bail_argument!("{call} is given {keyword} twice.");
            }
        }
        Ok(given.into_iter().map(|given| given.unwrap_or(Given::NONE)).collect())
    }
}
