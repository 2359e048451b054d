//! Two agents written in Rust, with the whole command line.
//!
//! ```sh
//! cargo run --bin desk -- run refund --param-json order=7 --param complaint="It came broken."
//! cargo run --bin desk -- chat helper
//! ```

use std::error::Error;
use std::process::ExitCode;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wink_agents::prelude::*;
use wink_agents::tools::ask_user;

#[derive(Serialize, Deserialize, JsonSchema)]
struct Ticket {
    order: u32,
    complaint: String,
}

#[derive(Deserialize, JsonSchema)]
struct Payment {
    dollars: u32,
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "the command line prints it as JSON")]
struct Settlement {
    refunded: bool,
}

fn refund() -> Result<Agent<Settlement>, Box<dyn Error>> {
    let pay = tool("pay", "Refund the customer.", async |payment: Payment, _| {
        Ok(format!("Paid {} dollars.", payment.dollars))
    });
    let large = policies::Approval::when("pay", |call| {
        call.arguments["dollars"].as_u64().is_none_or(|dollars| dollars > 100)
    });
    let task = Section::new("task", "Task", "Settle this about order ${order}: ${complaint}");
    let prompt = Prompt::builder("desk", "refund").section(task.params::<Ticket>().tool(pay));
    Ok(Agent::new(prompt.policy(large).output().build()?)?)
}

fn helper() -> Result<Agent, Box<dyn Error>> {
    let role =
        Section::new("role", "Role", "Help the customer. Ask if in doubt.").tools(ask_user());
    Ok(Agent::new(Prompt::builder("desk", "helper").section(role).build()?)?)
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let desk = wink_cli::Program::new([refund()?.erased(), helper()?.erased()]);
    Ok(desk.default_model("ollama:qwen3").main())
}
