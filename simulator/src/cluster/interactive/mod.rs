//! What people attach to a cluster to work on it. Each shares the cluster's time.

mod notebook;
mod session;
mod ui;

pub(crate) use self::{
    notebook::{Notebook, NotebookDefinition, NotebookHost, S3Location},
    session::{InteractiveSession, SessionDefinition},
    ui::{Ui, UiDefinition},
};
