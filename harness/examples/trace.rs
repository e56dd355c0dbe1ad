//! Prints a trace: `cargo run --example trace`. Its test holds the trace against an `insta` snapshot.

use everyorder::{Schedule, Target};

fn trace() -> everyorder::Result<String> {
    let target = Target::from_source("queues.cjs", include_str!("queues.cjs"))?;
    let run = target.run(&Schedule::default())?;
    Ok(target.timeline(&run).to_string())
}

fn main() -> everyorder::Result<()> {
    print!("{}", trace()?);
    Ok(())
}

#[test]
fn the_trace_is_as_it_was() {
    insta::assert_snapshot!("queues", trace().unwrap());
}
