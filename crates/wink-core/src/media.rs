//! Images and documents, in the forms that every provider takes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use crate::Part;

/// Providers count an image's size in base64, in which this is 5 MiB.
const MAX_IMAGE_BYTES: usize = 15 << 18;
const MAX_IMAGE_PIXELS: usize = 8000;
const MAX_DOCUMENT_BYTES: usize = 10 << 20;
const PDF: &str = "application/pdf";

/// An image, held in the encoding that every provider takes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Image {
    /// Such as `image/png`.
    pub media_type: String,
    /// The bytes, in standard base64.
    pub base64: String,
}

impl Image {
    /// An image of `media_type` whose bytes are `base64`.
    pub fn new(media_type: impl Into<String>, base64: impl Into<String>) -> Self {
        Self { media_type: media_type.into(), base64: base64.into() }
    }

    /// The pixels of its longer side, unless it is damaged.
    pub fn longest_side(&self) -> Option<usize> {
        longest_side(&STANDARD.decode(&self.base64).ok()?)
    }
}

fn longest_side(image: &[u8]) -> Option<usize> {
    imagesize::blob_size(image).ok().map(|size| size.width.max(size.height))
}

/// A PDF.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Document {
    /// Its file's name.
    pub name: String,
    /// `application/pdf`.
    pub media_type: String,
    /// The bytes, in standard base64.
    pub base64: String,
}

impl Document {
    /// The PDF `name`, whose bytes are `base64`.
    pub fn pdf(name: impl Into<String>, base64: impl Into<String>) -> Self {
        Self { name: name.into(), media_type: PDF.to_owned(), base64: base64.into() }
    }
}

/// Why a file cannot be shown to a model. Once in a conversation, it would fail every later request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MediaError {
    /// It is in no format that all providers take.
    #[error("it is not a PNG, JPEG, GIF, WebP or PDF")]
    Unknown,
    /// It begins as an image, and has no size.
    #[error("it is damaged")]
    Damaged,
    /// It is past this limit.
    #[error("it is larger than {0}")]
    TooLarge(&'static str),
}

impl Part {
    /// The most bytes that [`media`](Self::media) can take.
    pub const MAX_MEDIA_BYTES: usize = MAX_DOCUMENT_BYTES;

    /// The media type of the image or PDF that begins with `start`, if one does.
    pub fn media_type(start: &[u8]) -> Option<&'static str> {
        match start {
            [0x89, b'P', b'N', b'G', b'\r', b'\n', ..] => Some("image/png"),
            [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
            _ => start.starts_with(b"%PDF-").then_some(PDF),
        }
    }

    /// The image or PDF in `bytes`, from the file `name`. The bytes decide which it is, since providers
    /// refuse one that is labelled wrongly.
    ///
    /// ```
    /// use wink_core::Part;
    ///
    /// assert!(matches!(Part::media("spec.pdf", b"%PDF-1.7")?, Part::Document(_)));
    /// # Ok::<(), wink_core::MediaError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if it is neither, or is damaged or too large.
    pub fn media(name: &str, bytes: &[u8]) -> Result<Self, MediaError> {
        let side = || longest_side(bytes).ok_or(MediaError::Damaged);
        Err(MediaError::TooLarge(match Self::media_type(bytes).ok_or(MediaError::Unknown)? {
            PDF if bytes.len() > MAX_DOCUMENT_BYTES => "10 MiB",
            PDF => return Ok(Self::Document(Document::pdf(name, STANDARD.encode(bytes)))),
            _ if bytes.len() > MAX_IMAGE_BYTES => "5 MiB in base64",
            _ if side()? > MAX_IMAGE_PIXELS => "8,000 pixels on a side",
            media_type => return Ok(Self::Image(Image::new(media_type, STANDARD.encode(bytes)))),
        }))
    }

    /// As [`media`](Self::media), for bytes in base64.
    ///
    /// # Errors
    ///
    /// Fails too if that is not base64.
    pub fn media_from_base64(name: &str, base64: &str) -> Result<Self, MediaError> {
        let digits: String = base64.split_ascii_whitespace().collect();
        Self::media(name, &STANDARD.decode(digits).map_err(|_| MediaError::Unknown)?)
    }
}
