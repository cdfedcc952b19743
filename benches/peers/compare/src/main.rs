//! Runs repnet, the floor and the peers in turn, and rewrites the tables and the chart of
//! docs/performance.md.

mod cases;
mod chart;
mod runs;
mod tables;

use std::error::Error;
use std::fs;
use std::path::Path;

fn main() -> Result<(), Box<dyn Error>> {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../docs");
    let measure =
        |cases: Vec<_>| cases.into_iter().map(runs::measure).collect::<Result<Vec<_>, _>>();
    let (has_peers, has_sim) = match std::env::args().nth(1).as_deref() {
        None => (true, true),
        Some("peers") => (true, false),
        Some("sim") => (false, true),
        Some(_) => return Err("usage: run compare [peers|sim]".into()),
    };
    let page = docs.join("performance.md");
    if has_peers {
        let workloads = measure(cases::workloads())?;
        rewrite(&page, "peers", &tables::peers(&workloads, &measure(cases::calls())?))?;
        fs::write(docs.join("performance.svg"), chart::draw(&workloads[..3]))?;
    }
    if has_sim {
        let (variations, encodings) = (measure(cases::variations())?, measure(cases::encodings())?);
        rewrite(&page, "sim", &tables::sim(&variations, &encodings))?;
    }
    Ok(())
}

/// Puts tables between the marks of that name.
fn rewrite(page: &Path, name: &str, tables: &str) -> Result<(), Box<dyn Error>> {
    println!("{tables}");
    let (begin, end) = (format!("<!-- {name}: begin -->\n"), format!("<!-- {name}: end -->"));
    let text = fs::read_to_string(page)?;
    let parts =
        text.split_once(&begin).and_then(|(head, rest)| Some((head, rest.split_once(&end)?.1)));
    let (head, tail) = parts.ok_or("docs/performance.md has lost the marks around its tables")?;
    Ok(fs::write(page, format!("{head}{begin}{tables}{end}{tail}"))?)
}
