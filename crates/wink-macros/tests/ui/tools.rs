use wink_macros::tool;

#[tool]
async fn undocumented() -> Result<(), String> {}

/// Blocks.
#[tool]
fn blocking() -> Result<(), String> {}

/// Borrows.
#[tool]
async fn borrowing(path: &str) -> Result<(), String> {}

/// Mixes.
#[tool]
async fn mixing(#[args] all: All, more: u8) -> Result<(), String> {}

/// Cannot fail.
#[tool]
async fn plain() -> u8 {}

/// Has a misspelt option.
#[tool(efect = ReadOnly)]
async fn misspelt() -> Result<(), String> {}

fn main() {}
