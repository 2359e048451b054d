//! The difference between two byte strings.
//!
//! What they share at each end is only counted, which makes an edit or an append cheap. The rest is
//! one Zstandard frame, with the rest of the base as its prefix.

use zstd_safe::{CCtx, CParameter, DCtx};

/// A prefix longer than this is searched with Zstandard's matcher for long distances.
const LONG_PREFIX_BYTES: usize = 64 << 10;

pub(super) struct Delta<'a> {
    /// The length of the result.
    pub(super) size: usize,
    /// How many bytes the result shares with its base at the start, and at the end.
    head: usize,
    tail: usize,
    frame: &'a [u8],
}

impl<'a> Delta<'a> {
    /// Reads what [`write`] wrote.
    pub(super) fn read(mut bytes: &'a [u8]) -> Option<Self> {
        let mut number = || {
            let (number, rest) = bytes.split_first_chunk()?;
            bytes = rest;
            usize::try_from(u32::from_le_bytes(*number)).ok()
        };
        let [size, head, tail] = [number()?, number()?, number()?];
        Some(Self { size, head, tail, frame: bytes })
    }

    /// The result, if the delta fits `base`. No more than `size` bytes are ever decompressed.
    pub(super) fn apply(&self, base: &[u8]) -> Option<Vec<u8>> {
        let (head, rest) = base.split_at_checked(self.head)?;
        let (prefix, tail) = rest.split_at_checked(rest.len().checked_sub(self.tail)?)?;
        let length = self.size.checked_sub(head.len() + tail.len())?;
        let middle = decompress(prefix, self.frame, length)?;
        Some(if length == self.size { middle } else { [head, &middle, tail].concat() })
    }
}

/// Adds to `out` the delta that turns `base` into `result`.
pub(super) fn write(base: &[u8], result: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let head = shared_head(base, result);
    let tail = shared_tail(&base[head..], &result[head..]);
    let prefix = &base[head..base.len() - tail];
    let middle = &result[head..result.len() - tail];
    let frame = compress(prefix, middle)?;
    // It may become the only copy, so it is read back before it is trusted.
    decompress(prefix, &frame, middle.len()).filter(|read| read == middle)?;
    for number in [result.len(), head, tail] {
        out.extend(u32::try_from(number).ok()?.to_le_bytes());
    }
    out.extend_from_slice(&frame);
    Some(())
}

fn compress(prefix: &[u8], bytes: &[u8]) -> Option<Vec<u8>> {
    let mut context = CCtx::try_create()?;
    if prefix.len() > LONG_PREFIX_BYTES {
        let window = (prefix.len() + bytes.len()).ilog2() + 1;
        context.set_parameter(CParameter::WindowLog(window)).ok()?;
        context.set_parameter(CParameter::EnableLongDistanceMatching(true)).ok()?;
    }
    context.ref_prefix(prefix).ok()?;
    let mut frame = Vec::with_capacity(zstd_safe::compress_bound(bytes.len()));
    context.compress2(&mut frame, bytes).ok()?;
    Some(frame)
}

fn decompress(prefix: &[u8], frame: &[u8], length: usize) -> Option<Vec<u8>> {
    let mut context = DCtx::try_create()?;
    context.ref_prefix(prefix).ok()?;
    let mut bytes = Vec::with_capacity(length);
    (context.decompress(&mut bytes, frame).ok()? == length).then_some(bytes)
}

/// Whole blocks are compared first, which is many times faster than single bytes.
const BLOCK_BYTES: usize = 1 << 10;

fn shared_head(a: &[u8], b: &[u8]) -> usize {
    let blocks = equal(a.chunks_exact(BLOCK_BYTES), b.chunks_exact(BLOCK_BYTES)) * BLOCK_BYTES;
    blocks + equal(a[blocks..].iter(), b[blocks..].iter())
}

fn shared_tail(a: &[u8], b: &[u8]) -> usize {
    let blocks = equal(a.rchunks_exact(BLOCK_BYTES), b.rchunks_exact(BLOCK_BYTES)) * BLOCK_BYTES;
    blocks + equal(a[..a.len() - blocks].iter().rev(), b[..b.len() - blocks].iter().rev())
}

/// How many items are equal before the first that differs.
fn equal<T: PartialEq>(a: impl Iterator<Item = T>, b: impl Iterator<Item = T>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).count()
}
