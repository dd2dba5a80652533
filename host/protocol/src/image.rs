//! Pictures in a reply. They travel inside the result, and each interface takes them out.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Object;

const SIGNATURES: [(&[u8], &str); 3] =
    [(b"\x89PNG\r\n", "image/png"), (b"\xff\xd8\xff", "image/jpeg"), (b"GIF8", "image/gif")];

#[derive(Clone, Serialize, Deserialize)]
pub struct Image {
    pub mime_type: String,
    /// In Base64.
    pub data: String,
}

impl Image {
    pub const FIELD: &str = "$images";

    /// None unless it is of a kind that clients show.
    pub fn new(content: &[u8]) -> Option<Self> {
        let (_, mime_type) = SIGNATURES.iter().find(|(signature, _)| content.starts_with(signature))?;
        Some(Self { mime_type: mime_type.to_string(), data: BASE64_STANDARD.encode(content) })
    }

    pub fn bytes(&self) -> usize {
        self.data.len() / 4 * 3
    }

    pub fn attach(images: &[Self], result: &mut Object) {
        result.extend((!images.is_empty()).then(|| (Self::FIELD.to_owned(), json!(images))));
    }

    pub fn detach(result: &mut Object) -> Vec<Self> {
        result.shift_remove(Self::FIELD).and_then(|images| serde_json::from_value(images).ok()).unwrap_or_default()
    }

    /// For a caller that cannot be shown any. A file that the call wrote holds them.
    pub fn withhold(mut result: Object) -> Object {
        let is_lost = !Self::detach(&mut result).is_empty() && result.get("output").is_none_or(|file| file.is_null());
        if let Some(warnings) = result.get_mut("warnings").and_then(|list| list.as_array_mut()).filter(|_| is_lost) {
            let message = "Neither a job nor the command line can show a picture. Pass output to have it as a file.";
            warnings.push(json!({"code": "image_not_shown", "message": message}));
        }
        result
    }
}
