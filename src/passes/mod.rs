//! `passes`.
