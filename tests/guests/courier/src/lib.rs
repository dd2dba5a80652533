//! A third-party plugin that asks for the network, for documents and for state.

use geowarrant_sdk::prelude::*;
use geowarrant_sdk::{documents, http, state};

plugin! { name: "courier", capabilities: ["documents", "http", "state"], hosts: ["localhost"], tools: [Carry] }

/// Makes one request, or writes one document.
#[input]
struct Carry {
    /// An HTTP method, or admit, or write.
    method: String,
    url: String,
}

#[output]
struct Carried {
    text: String,
    /// That of the call before.
    earlier_url: Option<String>,
}

impl Tool for Carry {
    type Output = Carried;

    fn run(&self) -> Result<Carried> {
        let (method, url) = (self.method.clone(), self.url.clone());
        let text = match method.as_str() {
            "write" => documents::write(&url, "{}").map(|()| url)?,
            "admit" => http::admit(&[url], true)?.swap_remove(0)?.name.unwrap_or_default(),
            _ => {
                let response =
                    http::send(&[http::Request { method, url, headers: Vec::new(), body: None }])?.swap_remove(0)?;
                String::from_utf8_lossy(&response.body).into_owned()
            }
        };
        let earlier_url = state::get("url", 3600);
        state::put("url", &self.url).map(|()| Carried { text, earlier_url })
    }
}
