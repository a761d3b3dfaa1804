//! Signing in to and out of the console. A session cookie stands in for the API key in between.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header;
use axum::response::{IntoResponse as _, Response};
use cuecard::Code;
use cuecard::keys::{Permission, SESSION_TTL};
use maud::{Markup, html};

use super::lang::Lang;
use crate::App;
use crate::credentials::{bearer_token, session_cookie_name, session_token};
use crate::error::ApiError;
use crate::response::json_response;

/// Returns a function that builds a response setting the session cookie, given a token and a lifetime in seconds.
fn cookie_setter(request: &Request) -> impl FnOnce(&str, u64) -> Response + use<> {
    // Behind a TLS proxy, only these headers show that the client used HTTPS.
    let is_https = |name| {
        request.headers().get(name).is_some_and(|value| value.as_bytes().starts_with(b"https"))
    };
    let name = session_cookie_name(request.headers());
    let secure =
        if ["origin", "x-forwarded-proto"].into_iter().any(is_https) { "; Secure" } else { "" };
    move |token, seconds| {
        let cookie =
            format!("{name}={token}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
        ([(header::SET_COOKIE, cookie)], json_response("{}".into())).into_response()
    }
}

/// Exchanges an API key for a session. A session cannot start another, which would let it outlive its expiry.
pub(super) async fn sign_in(
    State(app): State<Arc<App>>,
    request: Request,
) -> Result<Response, ApiError> {
    let Some(secret) = bearer_token(request.headers()).map(str::to_owned) else {
        return Err(ApiError::new(Code::Unauthorized, "signing in takes a key"));
    };
    let set_cookie = cookie_setter(&request);
    let mut job = app
        .admit(request, Permission::Read)
        .await?
        .start(move |engine, _, _| Ok(engine.sign_in(&secret)?));
    Ok(set_cookie(&job.finish().await?, SESSION_TTL.as_secs()))
}

/// Ends the session and clears its cookie.
pub(super) async fn sign_out(
    State(app): State<Arc<App>>,
    request: Request,
) -> Result<Response, ApiError> {
    let token = session_token(request.method(), request.headers())?.unwrap_or_default().to_owned();
    let set_cookie = cookie_setter(&request);
    let admitted = app.admit(request, Permission::Read).await?;
    let mut job = admitted.start(move |engine, _, _| Ok(engine.sign_out(&token)?));
    job.finish().await?;
    Ok(set_cookie("", 0))
}

/// Renders the sign-in form, which replaces every page until the user has signed in.
pub(super) fn form(lang: Lang) -> Markup {
    let invalid_key =
        lang.pick("That is a client key, or it is not valid.", "这是客户端密钥，或者密钥无效。");
    html! {
        form #sign-in .card.narrow method="post" data-invalid-key=(invalid_key) {
            h1 { (lang.pick("Sign in", "登录")) }
            label.field {
                span { (lang.pick("API key", "API 密钥")) }
                input #key type="password" autocomplete="current-password" placeholder="sk-cue-…" required autofocus;
            }
            p.form-error role="alert" {}
            button.primary { (lang.pick("Sign in", "登录")) }
            p.muted {
                (lang.pick(
                    "The server printed one when it first started. This makes another:",
                    "服务器首次启动时打印过一个密钥。也可以新建一个：",
                ))
            }
            code.command { "cuecard keys create NAME --role admin" }
        }
    }
}
