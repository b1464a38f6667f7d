use parlor_node::Result;

use super::Stage;

pub fn share(_stage: &Stage) -> Result<()> {
    Ok(())
}
