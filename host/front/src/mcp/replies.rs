//! Outcomes and errors as MCP carries them.

use geowarrant_protocol::{Error, Image, Outcome};
use rmcp::ErrorData;
use rmcp::model::{CallToolResult, ContentBlock, MetaObject};
use serde_json::json;

use super::ERROR_META_KEY;
use super::quirks::Quirks;

pub fn to_result(outcome: Outcome, quirks: Quirks) -> CallToolResult {
    match outcome {
        Ok(mut result) => {
            let images = Image::detach(&mut result);
            let mut reply = CallToolResult::structured(result.into());
            reply.structured_content.take_if(|_| quirks.hides_content && !images.is_empty());
            reply.content.extend(images.into_iter().map(|image| ContentBlock::image(image.data, image.mime_type)));
            reply
        }
        Err(error) => {
            let mut meta = MetaObject::new();
            let mut details = json!(error);
            // Its text would say each finding again.
            if error.details.contains_key("decisions") {
                details["message"] = "The call needs a justification for each of these decisions.".into();
            }
            meta.insert(ERROR_META_KEY.to_owned(), details);
            CallToolResult::error(vec![ContentBlock::text(error.message)]).with_meta(Some(meta))
        }
    }
}

pub fn to_task_error(error: Error) -> ErrorData {
    ErrorData::invalid_params(error.message.clone(), Some(json!({ERROR_META_KEY: error})))
}

pub fn to_protocol_error(error: Error) -> ErrorData {
    let (message, data) = (error.message.clone(), Some(json!({ERROR_META_KEY: error})));
    match error.code.as_str() {
        "not_found" => ErrorData::resource_not_found(message, data),
        "internal" | "plugin_failed" | "host_crashed" | "interrupted" | "overloaded" => {
            ErrorData::internal_error(message, data)
        }
        _ => ErrorData::invalid_params(message, data),
    }
}
