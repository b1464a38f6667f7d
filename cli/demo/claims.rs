use parlor_node::Result;

use super::Stage;

pub fn race(_stage: &Stage) -> Result<()> {
    Ok(())
}
