"""Steps that turn raw files into prepared data sets."""
