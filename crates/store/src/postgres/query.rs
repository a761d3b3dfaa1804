//! Runs statements, and converts their arguments, rows and errors.

use std::error::Error as _;
use std::pin::pin;

use cuecard_core::Diagnostic;
use futures_util::TryStreamExt as _;
use serde_json::Value;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Error};

use crate::Result;
use crate::error::database_error;
use crate::row::Row;

/// Runs `sql` with `arguments` bound to `$1`, `$2` and so on, and calls `on_row` for each row.
///
/// The statement is unnamed, and is parsed and run in one round trip. It leaves nothing behind in
/// the session, so a pooler may give the next one to any backend.
pub(super) async fn for_each_row(
    client: &Client,
    sql: &str,
    arguments: &[Value],
    mut on_row: impl FnMut(Row) -> Result<()>,
) -> Result<()> {
    let rows = client.query_typed_raw(sql, arguments.iter().map(typed_argument)).await;
    let mut rows = pin!(rows.map_err(query_error)?);
    while let Some(row) = rows.try_next().await.map_err(query_error)? {
        let cells = (0..row.len()).map(|index| cell(&row, index)).collect::<Result<_>>()?;
        on_row(Row(cells))?;
    }
    Ok(())
}

fn typed_argument(argument: &Value) -> (Box<dyn ToSql + Sync + '_>, Type) {
    match argument {
        Value::String(text) => (Box::new(text), Type::TEXT),
        Value::Number(number) if number.is_f64() => (Box::new(number.as_f64()), Type::FLOAT8),
        // Only integers are ever null.
        other => (Box::new(other.as_i64()), Type::INT8),
    }
}

fn cell(row: &tokio_postgres::Row, index: usize) -> Result<Value> {
    let value = match *row.columns()[index].type_() {
        Type::INT4 => row.try_get::<_, Option<i32>>(index).map(Value::from),
        Type::INT8 => row.try_get::<_, Option<i64>>(index).map(Value::from),
        Type::FLOAT8 => row.try_get::<_, Option<f64>>(index).map(Value::from),
        _ => row.try_get::<_, Option<String>>(index).map(Value::from),
    };
    value.map_err(query_error)
}

#[expect(clippy::needless_pass_by_value, reason = "it is an argument of `map_err`")]
pub(super) fn query_error(error: Error) -> Diagnostic {
    let diagnostic = database_error(describe(&error));
    if error.is_closed() {
        return diagnostic.hint(
            "the database became unavailable, or disconnected this process because it stalled",
        );
    }
    diagnostic
}

/// Formats the error with its cause. The server's `DETAIL` is omitted, because it quotes stored
/// values.
pub(super) fn describe(error: &Error) -> String {
    if let Some(server_error) = error.as_db_error() {
        return server_error.message().to_owned();
    }
    match error.source() {
        Some(cause) => format!("{error}: {cause}"),
        None => error.to_string(),
    }
}
