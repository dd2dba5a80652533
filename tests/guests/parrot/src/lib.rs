//! A third-party plugin from the WIT alone, since the SDK would not let a tool return just anything.
//! It embeds no manifest, so that tests can attach their own.
#![cfg(target_arch = "wasm32")]

use exports::geowarrant::plugin::tool::{Decision, Error, Guest};

wit_bindgen::generate!({
    path: "../../../wit",
    inline: "package test:parrot; world parrot { export geowarrant:plugin/tool@1.1.0; }",
    generate_all,
});

struct Parrot;

impl Guest for Parrot {
    fn plan(_tool: String, _arguments: String) -> Result<Vec<Decision>, Error> {
        Ok(Vec::new())
    }

    fn run(_tool: String, arguments: String) -> Result<String, Error> {
        let arguments: serde_json::Value = arguments.parse().unwrap_or_default();
        Ok(arguments["text"].as_str().unwrap_or_default().to_owned())
    }
}

export!(Parrot);
