//! Where the REST API offers an operation, and who may call it.

use cuecard_registry::Permission;

/// The HTTP route of an operation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Route {
    /// The HTTP method.
    pub method: Method,
    /// The path. Each `{name}` in it is a field of the request.
    pub path: &'static str,
    /// What the caller's API key must be allowed. Some requests need more.
    pub permission: Permission,
}

impl Route {
    /// Creates a route.
    pub const fn new(method: Method, path: &'static str, permission: Permission) -> Self {
        Self { method, path, permission }
    }
}

/// An HTTP method.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// `GET`.
    Get,
    /// `POST`.
    Post,
    /// `PUT`.
    Put,
    /// `DELETE`.
    Delete,
}

impl Method {
    /// Whether the request's fields that are not in the path go in a JSON body, rather than in the query string.
    pub fn has_body(self) -> bool {
        matches!(self, Self::Post | Self::Put)
    }
}
