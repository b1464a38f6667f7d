//! A frame on any of our streams: four bytes of length, big-endian, then a postcard value.

use std::io;

use futures::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use serde::{Serialize, de::DeserializeOwned};

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut frame = Vec::new();
    encode_onto(&mut frame, value);
    frame
}

pub fn encode_onto(frames: &mut Vec<u8>, value: &impl Serialize) {
    let start = frames.len();
    frames.extend([0; 4]);
    parlor_sync::encode_onto(frames, value);
    let (len, body) = frames[start..].split_at_mut(4);
    len.copy_from_slice(&(body.len() as u32).to_be_bytes());
}

pub async fn write(
    stream: &mut (impl AsyncWrite + Unpin),
    value: &impl Serialize,
) -> io::Result<()> {
    stream.write_all(&encode(value)).await?;
    stream.flush().await
}

/// A frame longer than `limit` is refused before anything is allocated for it.
pub async fn read<T: DeserializeOwned>(
    stream: &mut (impl AsyncRead + Unpin),
    limit: usize,
) -> io::Result<T> {
    let len = read_len(stream).await?;
    read_body(stream, len, limit).await
}

pub async fn read_len(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<usize> {
    let mut len = [0; 4];
    stream.read_exact(&mut len).await?;
    Ok(u32::from_be_bytes(len) as usize)
}

/// What a peer should not have sent is an error of the kind `InvalidData`.
pub async fn read_body<T: DeserializeOwned>(
    stream: &mut (impl AsyncRead + Unpin),
    len: usize,
    limit: usize,
) -> io::Result<T> {
    let invalid = |cause: String| io::Error::new(io::ErrorKind::InvalidData, cause);
    if len > limit {
        return Err(invalid(format!(
            "the frame has {len} bytes, and the limit is {limit}"
        )));
    }
    let mut body = vec![0; len];
    stream.read_exact(&mut body).await?;
    parlor_sync::decode(&body).map_err(|_| invalid("the frame is malformed".to_owned()))
}
