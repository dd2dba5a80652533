//! The WIT package in Rust. The copy of the SDK that the binary carries has the macro's expansion here.

wit_bindgen::generate!({ path: "../wit", world: "plugin", pub_export_macro: true });
