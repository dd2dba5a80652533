//! Making errors and warnings briefly, and adding to those about an input whose arguments are not called what those for `uri` are.

use crate::Error;

#[easy_ext::ext(ErrorRenamed)]
pub impl Error {
    /// Adds what this tool calls the arguments that the error may ask for. Each pair is the usual name, then its own.
    fn for_input(self, input: &str, names: &[(&str, &str)]) -> Error {
        let may_help = |usual: &str| match self.code.as_str() {
            "layer_required" | "unknown_layer" => usual == "layer",
            "missing_crs" | "unknown_crs" | "no_transformation" | "source_crs_implausible" => usual == "src_crs",
            "no_geometry" => usual.ends_with("_field"),
            "cancelled" | "deadline_exceeded" | "not_found" => false,
            _ => usual != "layer",
        };
        let own = Vec::from_iter(
            names.iter().filter(|(usual, _)| may_help(usual)).map(|(usual, own)| format!("{usual} is {own}")),
        );
        let ending = if own.is_empty() { String::new() } else { format!(" For {input}, {}.", own.join(", ")) };
        Error { message: self.message + &ending, code: self.code }
    }
}

/// An error with this code, whose message is written as for `format!`.
#[macro_export]
macro_rules! err {
    ($code:literal, $($message:tt)+) => { $crate::Error::new($code, format!($($message)+)) };
}

/// Returns such an error.
#[macro_export]
macro_rules! bail {
    ($($error:tt)+) => { return Err($crate::err!($($error)+).into()) };
}

/// The same two for the code `invalid_argument`.
#[macro_export]
macro_rules! err_argument {
    ($($message:tt)+) => { $crate::err!("invalid_argument", $($message)+) };
}

#[macro_export]
macro_rules! bail_argument {
    ($($message:tt)+) => { $crate::bail!("invalid_argument", $($message)+) };
}

/// Warns the caller, with a message written as for `format!`.
#[macro_export]
macro_rules! warning {
    ($code:literal, $($message:tt)+) => { $crate::call::warn($code, format!($($message)+)) };
}
