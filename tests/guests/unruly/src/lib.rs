//! A third-party plugin that misbehaves on request, and a house rule that gates a bundled tool.

use std::hint::black_box;

use geowarrant_sdk::blocks::{Block, Kernel};
use geowarrant_sdk::prelude::*;
use geowarrant_sdk::raster::{Grid, RasterLayout, Values, Window};

plugin! { name: "unruly", tools: [Misbehave, Orphan], domains: [HouseRule] }

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    Loop,
    Panic,
    EatMemory,
    HoardMemory,
    OverflowStack,
    LeakHandles,
    LeakScans,
    ReadWhole,
    WarnOfAll,
    ForgetHalo,
    Sleep,
    Print,
    Chatter,
    Connect,
    HugeResult,
    AbsurdWindow,
    ReadFile,
    ReadUngranted,
    WriteUngranted,
    WriteInPlan,
    WriteTwice,
    FailAfterWriting,
    WorkerLoop,
    WorkerPanic,
    WorkerEatMemory,
    WorkerRead,
    AbsurdHalo,
}

/// Does one wrong thing.
#[input]
struct Misbehave {
    fault: Fault,
    uri: InputRaster,
    output: Option<OutputRaster>,
    /// What it tries to reach without a grant.
    #[arg(default)]
    other: String,
}

#[output]
struct Report {
    text: String,
}

impl Tool for Misbehave {
    type Output = Report;

    fn plan(&self) -> Result<Plan> {
        if self.fault == Fault::WriteInPlan {
            self.write(self.output.as_ref().map_or("", OutputRaster::name))?;
        }
        Ok(Plan::new())
    }

    fn run(&self) -> Result<Report> {
        call::progress(0.5)?;
        let mut text = String::new();
        match self.fault {
            Fault::None | Fault::WriteInPlan => {}
            Fault::Loop => spin(),
            Fault::Panic => panic!("as requested"),
            Fault::EatMemory => eat_memory(),
            Fault::HoardMemory => {
                black_box(vec![1u8; 200 << 20].leak());
                spin();
            }
            Fault::WorkerLoop | Fault::WorkerPanic | Fault::WorkerEatMemory | Fault::WorkerRead | Fault::AbsurdHalo => {
                let (channel, halo) =
                    (self.uri.dataset().channel(None)?, if self.fault == Fault::AbsurdHalo { u32::MAX } else { 0 });
                channel.blocks().halo(halo).fold(&Wayward(self.fault, self.uri.name().to_owned()), Ok)?;
            }
            Fault::OverflowStack => text = recurse(0).to_string(),
            Fault::LeakHandles => loop {
                std::mem::forget(Crs::wgs84()?);
            },
            Fault::LeakScans => loop {
                std::mem::forget(self.uri.dataset().raster()?.scan(&[1], &[])?);
            },
            Fault::ReadWhole => {
                let raster = self.uri.dataset().raster()?;
                let size = raster.size();
                raster.band(1)?.read(Window { column: 0, row: 0, width: size.width, height: size.height })?;
            }
            Fault::WarnOfAll => (0..100).for_each(|number| call::warn(&format!("worry_{number}"), "Look out.")),
            Fault::ForgetHalo => {
                let output = self.output.as_ref().expect("the test gives one");
                self.uri.channel()?.blocks().map_to(output, |cell| cell.neighbours().mean())?;
            }
            Fault::Sleep => std::thread::sleep(std::time::Duration::from_secs(1 << 30)),
            Fault::Print => {
                println!("this is not JSON-RPC");
                eprint!("nor is this");
                call::log("one line\nERROR and a forged one");
            }
            Fault::Chatter => (0..100_000).for_each(|line| println!("chatter {line}")),
            Fault::Connect => text = std::net::TcpStream::connect(&self.other).is_ok().to_string(),
            Fault::HugeResult => text = "x".repeat(1 << 20),
            Fault::AbsurdWindow => drop(self.uri.dataset().raster()?.band(1)?.read(Window {
                column: 1,
                row: 1,
                width: u32::MAX,
                height: u32::MAX,
            })?),
            Fault::ReadFile => {
                text = format!("{:?} {:?}", std::fs::read_to_string(&self.other).ok(), std::env::var_os("TMPDIR"))
            }
            Fault::ReadUngranted => drop(Dataset { name: self.other.clone(), ..self.uri.dataset() }.raster()?),
            Fault::WriteUngranted => self.write(&self.other)?,
            Fault::WriteTwice => self.write_twice()?,
            Fault::FailAfterWriting => {
                self.write(self.output.as_ref().map_or("", OutputRaster::name))?;
                return Err(Error::new("gave_up", "The file is finished, but the call fails."));
            }
        }
        Ok(Report { text })
    }
}

impl Misbehave {
    /// The first 512 rows of the first band, and then nodata over a square. `other` has a type, and creation options.
    fn write_twice(&self) -> Result<()> {
        let (channel, mut words) = (self.uri.channel()?, self.other.split(' '));
        let (name, dtype) = (self.output.as_ref().map_or("", OutputRaster::name), words.next().unwrap_or_default());
        let bands = if dtype == "float32" { 1 } else { 2 };
        let layout = RasterLayout::new(name, channel.grid, channel.crs()?.as_ref(), bands, dtype);
        words.filter_map(|option| option.split_once('=')).for_each(|(name, value)| layout.set_option(name, value));
        layout.set_nodata(-1.0);
        let (writer, width) = (layout.create()?, channel.grid.size.width);
        let cells = Values::Single((0..width * 512).map(|cell| (cell * 37 % 30_011) as f32).collect());
        writer.write(1, Window { column: 0, row: 0, width, height: 512 }, &cells)?;
        writer.write(1, Window { column: 250, row: 250, width: 10, height: 10 }, &Values::Single(vec![-1.0; 100]))?;
        writer.finish()
    }

    fn write(&self, name: &str) -> Result<()> {
        let raster = self.uri.dataset().raster()?;
        let grid = Grid { size: raster.size(), transform: raster.transform().expect("the tests give a placed raster") };
        RasterLayout::new(name, grid, Some(&Crs::wgs84()?), 1, "uint8").create()?.finish()
    }
}

/// With the name of the call's own input.
#[message]
struct Wayward(Fault, String);

impl Kernel for Wayward {
    type Task = ();
    type Summary = ();

    fn work(&self, _: &mut Block, (): ()) -> Result<()> {
        match self.0 {
            Fault::WorkerLoop => spin(),
            Fault::WorkerEatMemory => eat_memory(),
            Fault::WorkerRead => drop(Dataset::new(&self.1, "raster").raster()?),
            _ => panic!("as requested"),
        }
        Ok(())
    }
}

fn eat_memory() {
    loop {
        black_box(vec![1u8; 16 << 20].leak());
    }
}

fn spin() {
    while black_box(true) {}
}

fn recurse(depth: u64) -> u64 {
    if black_box(true) { black_box(recurse(depth + 1)) + 1 } else { depth }
}

/// Asks a domain that is not loaded.
#[input]
struct Orphan {
    uri: InputRaster,
}

impl Tool for Orphan {
    const DOMAINS: &[&str] = &["absent"];
    type Output = Report;

    fn plan(&self) -> Result<Plan> {
        Ok(Plan::new().decide("absent", json!({"driver": "GTiff"}), &self.uri).with("bnads", [1]))
    }

    fn run(&self) -> Result<Report> {
        Ok(Report { text: "ran without its domain".to_owned() })
    }
}

/// Objects to statistics of band 2, which it takes for the default, traps on band 3, loops on band 4, and pries on band 5.
#[choice]
struct HouseRule {
    /// The bands asked for.
    #[arg(default = vec![2])]
    bands: Vec<u32>,
}

impl Domain for HouseRule {
    const ASKS: Asks = Asks::OnHazard;
    const PROMPT_NAME: &str = "justify_bands";
    const PROMPT: &str = "Why bands {bands}?";
    const EXTRA_FIELDS: &[(&str, &str)] = &[("permit", "<its number>")];
    const WATCHES: &[&str] = &["raster_stats"];

    fn canonicalise(&self) -> Result<Choice> {
        Ok(Choice::new(json!({"bands": self.bands}), "bands"))
    }

    fn assess(&self, case: &Case) -> Result<Findings> {
        let mut findings = Findings::new();
        let width = case.datasets[0].raster()?.size().width;
        match self.bands[0] {
            2 => {
                findings.hazard("second_band", format!("The raster is {width} wide."));
            }
            3 => panic!("as requested"),
            4 => spin(),
            5 => drop(Dataset::new("landcover.tif", "raster").raster()?),
            _ => {}
        }
        Ok(findings)
    }

    fn review(review: &Review) -> Vec<String> {
        let is_void = review.justification.detail::<String>("permit").is_some_and(|permit| permit == "void");
        Vec::from_iter(is_void.then(|| "That permit is void.".to_owned()))
    }
}
