pub fn by_slice(values: &[u32]) -> u32 {
    values.iter().fold(0, |sum, value| sum.wrapping_add(*value))
}

pub fn by_checked_index(out: &mut [f32], values: &[f32], count: usize) {
    for index in 0..count {
        out[index] = values[index] * 2.0;
    }
}

pub struct Samples {
    pub values: Vec<u64>,
}

pub fn by_vec_field(samples: &Samples) -> u64 {
    samples.values.iter().fold(0, |sum, value| sum ^ value)
}

pub fn by_str(text: &str) -> u32 {
    text.bytes()
        .fold(0, |hash, byte| hash.wrapping_mul(31) ^ u32::from(byte))
}
