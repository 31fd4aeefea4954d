//! Ordinary code on the standard library.

pub fn weighted(values: &[f32], weights: &[f32]) -> f32 {
    values.iter().zip(weights).map(|(v, w)| v * w).sum()
}

pub fn checksum(bytes: &[u8], stride: usize) -> u32 {
    let mut sum = 0u32;
    for index in 0..bytes.len() / 2 {
        sum = sum.rotate_left(3) ^ u32::from(bytes[index * stride]);
    }
    sum
}

pub fn shout(text: &str) -> Vec<String> {
    let words = text.split(';').filter(|word| !word.is_empty());
    words.map(|word| format!("«{word}»")).collect()
}
