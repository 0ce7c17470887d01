//! How values are stored: in postcard's format, compressed with a checksum.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(in crate::suite) fn pack(value: &impl Serialize) -> Vec<u8> {
    let bytes = postcard::to_stdvec(value).expect("a stored value has a known length");
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(&bytes).and_then(|()| encoder.finish()).expect("memory takes any write")
}

pub(in crate::suite) fn unpack<T: DeserializeOwned>(packed: &[u8]) -> Option<T> {
    let mut bytes = Vec::new();
    ZlibDecoder::new(packed).read_to_end(&mut bytes).ok()?;
    postcard::from_bytes(&bytes).ok()
}
