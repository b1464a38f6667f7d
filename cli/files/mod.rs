//! `parlor room` for files.

mod progress;

use std::{path::PathBuf, time::Duration};

use clap::Subcommand;
use indicatif::HumanBytes;
use parlor_api::{
    Result, fail,
    files::{
        DEFAULT_TIMEOUT, Destination, Files, Get, Got, Offer, OfferState, Offers, SendFile, Unsend,
    },
    text::{count, printable, quote},
};
use parlor_hooks::identity;
use serde_json::json;

use crate::{
    app::App,
    input,
    messages::{Details, unwoken_sentences, warn_of},
    table::table,
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Offer a file or a folder as it is now. Members that this node trusts can fetch it
    #[command(
        after_help = "The nodes named with --to fetch it at once, if it has at most 1 GiB.\n\n\
        Examples:\n  parlor room send launch build.log --text 'the failing run'\n  \
        parlor room send launch dist/ --to laptop --wait 5m"
    )]
    Send {
        room: String,
        path: PathBuf,
        /// Also send a folder's .git and the files that git ignores (not for an agent)
        #[arg(long)]
        all: bool,
        /// A message to go with it, or `-` for standard input
        #[arg(long, default_value = "", hide_default_value = true)]
        text: String,
        #[command(flatten)]
        details: Details,
        /// How long it stays on offer [default: 7d]
        #[arg(long, value_name = "DURATION", value_parser = input::duration)]
        ttl: Option<Duration>,
        /// Exit 5 unless the recipients' nodes hold all of it in this time. Then this one can go offline
        #[arg(long, value_name = "DURATION", value_parser = input::duration)]
        wait: Option<Duration>,
    },
    /// Fetch an offer and check its hash. It never overwrites, and goes on where a cut left off
    #[command(after_help = "Examples:\n  parlor room get launch build.log\n  \
        parlor room get launch dist --dir ~/incoming")]
    Get {
        room: String,
        #[arg(value_name = "NAME|ID")]
        offer: String,
        /// Put it in this folder, numbered if its name is taken [default: this one, or an agent's download folder]
        #[arg(long, value_name = "FOLDER")]
        dir: Option<PathBuf>,
        /// Put it at this path, which must not exist
        #[arg(long, value_name = "PATH", conflicts_with = "dir")]
        out: Option<PathBuf>,
        /// Exit 5 once the sender has been away or silent this long [default: 10s]
        #[arg(long, value_name = "DURATION", value_parser = input::duration)]
        timeout: Option<Duration>,
    },
    /// List what is on offer
    Files {
        room: String,
        /// Also what was withdrawn or has expired
        #[arg(long)]
        all: bool,
    },
    /// Withdraw an offer, or all of this node's with that name, and free the space
    Unsend {
        room: String,
        #[arg(value_name = "NAME|ID")]
        offer: String,
    },
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Send {
                room,
                path,
                all,
                text,
                details,
                ttl,
                wait,
            } => {
                require_named(&path)?;
                let draft = details.draft(text)?;
                send(
                    app,
                    &SendFile {
                        room,
                        path,
                        all,
                        draft,
                        ttl,
                        wait,
                    },
                )
            }
            Self::Get {
                room,
                offer,
                dir,
                out,
                timeout,
            } => {
                let to = destination(dir, out)?;
                let timeout = timeout.unwrap_or(DEFAULT_TIMEOUT);
                get(
                    app,
                    &Get {
                        to,
                        timeout,
                        ..Get::new(room, offer)
                    },
                )
            }
            Self::Files { room, all } => app.answer(&Files { room, all }, list),
            Self::Unsend { room, offer } => app.answer(&Unsend { room, offer }, withdrawn),
        }
    }
}

fn send(app: &App, call: &SendFile) -> Result<()> {
    let sent = progress::follow(app, call)?;
    let name = quote(&sent.file.name);
    let size = HumanBytes(sent.file.size);
    let expires = sent.file.expires.relative();
    app.out
        .hint(format!("Offered {name}, {size}. It expires {expires}."));
    if let Some(left_out @ 1..) = sent.left_out {
        app.out.hint(left_out_hint(left_out));
    }
    if call.wait.is_some() {
        app.out
            .hint("Every recipient holds it, so this node can go offline.");
    }
    for gap in &sent.gaps {
        app.out
            .hint(format!("{} cannot fetch it yet. {}", gap.who, gap.advice));
    }
    warn_of(app, &sent.unreached);
    let mut data = json!(sent);
    data["unwoken"] = json!(unwoken_sentences(&sent.unreached));
    app.out.done(&data, |_| sent.id.to_string())
}

fn get(app: &App, call: &Get) -> Result<()> {
    let got = progress::follow(app, call)?;
    app.out.hint(describe(&got));
    app.out
        .done(&got, |got| printable(&got.path.to_string_lossy()))
}

fn destination(dir: Option<PathBuf>, out: Option<PathBuf>) -> Result<Destination> {
    if let Some(path) = out {
        require_named(&path)?;
        Ok(Destination::Out(path))
    } else if let Some(folder) = dir {
        require_named(&folder)?;
        Ok(Destination::Dir(folder))
    } else {
        Ok(Destination::Usual)
    }
}

fn withdrawn(offers: &Offers) -> String {
    let line = |offer: &Offer| {
        format!(
            "{} ({}) is no longer offered.",
            quote(&offer.file.name),
            offer.id
        )
    };
    offers.files.iter().map(line).collect::<Vec<_>>().join("\n")
}

fn require_named(path: &std::path::Path) -> Result<()> {
    if path.as_os_str() == "-" {
        fail!(
            Usage,
            "a file needs a name, and does not pass through standard input or output. Give a path."
        );
    }
    Ok(())
}

fn left_out_hint(left_out: usize) -> String {
    if identity::is_agent() {
        format!("Left out as ignored, hidden or secret: {left_out} of its entries.")
    } else {
        format!(
            "Left out as git's own or ignored: {left_out} of its entries. With --all they go too."
        )
    }
}

fn describe(got: &Got) -> String {
    let Got {
        offer,
        resumed,
        older,
        ..
    } = got;
    let name = quote(&offer.file.name);
    let size = HumanBytes(offer.file.size);
    let mut lines = vec![format!(
        "Got {name}, {size}, from {}. Its SHA-256 matches.",
        offer.from
    )];
    if *older > 0 {
        let offers = count(older + 1, "offer");
        let sent = offer.ts.relative();
        lines.push(format!(
            "It is the newest of {offers} with that name: {}, sent {sent}.",
            offer.id
        ));
    }
    if *resumed > 0 {
        lines.push(format!(
            "An earlier attempt had brought {} of it.",
            HumanBytes(*resumed)
        ));
    }
    lines.extend(got.renaming());
    lines.join("\n")
}

fn list(offers: &Offers) -> String {
    if offers.files.is_empty() {
        return "Nothing is on offer.".to_owned();
    }
    let row = |Offer {
                   id,
                   file,
                   from,
                   to,
                   state,
                   ts,
               }: &Offer| {
        let standing = match state {
            OfferState::Offered => format!("expires {}", file.expires.relative()),
            OfferState::Stored => format!("stored here, expires {}", file.expires.relative()),
            OfferState::Withdrawn => "withdrawn".to_owned(),
            OfferState::Expired => "expired".to_owned(),
        };
        let name = file.name.clone() + if file.folder { "/" } else { "" };
        let to: Vec<String> = to.iter().map(ToString::to_string).collect();
        let size = HumanBytes(file.size).to_string();
        // The name is last, so that it cannot pose as another column.
        [
            id.to_string(),
            size,
            from.to_string(),
            to.join(", "),
            ts.relative(),
            standing,
            name,
        ]
    };
    table(
        ["ID", "SIZE", "FROM", "TO", "SENT", "STATE", "NAME"],
        offers.files.iter().map(row),
    )
}
