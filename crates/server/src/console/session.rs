//! Signing in and out, and the cookie that stands for a key in between.
//!
//! A browser adds that cookie to requests that other sites cause. So it counts for a change only beside a header
//! of the console's own, which no other site can have a browser send: this server allows no origin but itself.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse as _, Response};
use cuecard::Code;
use cuecard::front::SESSION_LIFE;
use cuecard::keys::KeyRole;
use maud::{Markup, html};

use super::lang::Lang;
use crate::admission::bearer;
use crate::refusal::ApiError;
use crate::{App, rest};

/// A browser shares cookies between ports, so two servers on one machine would sign each other out.
fn name(request: &Request) -> String {
    let port = request
        .headers()
        .get(header::HOST)
        .and_then(|host| host.to_str().ok()?.rsplit_once(':')?.1.parse::<u16>().ok());
    format!("cuecard_session{}", port.map(|port| format!("_{port}")).unwrap_or_default())
}

pub(super) fn cookie<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let all = headers.get_all(header::COOKIE).into_iter().filter_map(|line| line.to_str().ok());
    all.flat_map(|line| line.split(';'))
        .find_map(|pair| pair.trim().strip_prefix(name)?.strip_prefix('='))
}

/// The token of the session of `request`, if it has one and no key.
pub(crate) fn token(request: &Request) -> Result<Option<&str>, ApiError> {
    let headers = request.headers();
    let token = cookie(headers, &name(request)).filter(|_| bearer(headers).is_none());
    let is_own = headers.contains_key("x-cuecard-console")
        && headers.get("sec-fetch-site").is_none_or(|site| site == "same-origin");
    if token.is_some() && !request.method().is_safe() && !is_own {
        return Err(ApiError::new(
            Code::Forbidden,
            "a session makes changes only from the console's own pages",
        ));
    }
    Ok(token)
}

/// What makes the response to `request` that sets the cookie to a token, for so many seconds.
fn setting(request: &Request) -> impl FnOnce(&str, u64) -> Response + use<> {
    // Behind a proxy for TLS, only these show that there is any.
    let starts_so = |name| {
        request.headers().get(name).is_some_and(|value| value.as_bytes().starts_with(b"https"))
    };
    let (name, secure) = (
        name(request),
        if ["origin", "x-forwarded-proto"].into_iter().any(starts_so) { "; Secure" } else { "" },
    );
    move |token, seconds| {
        let cookie =
            format!("{name}={token}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
        ([(header::SET_COOKIE, cookie)], rest::json("{}".into())).into_response()
    }
}

/// Trades the request's key for a session. No session can start another, and so outlive its time.
pub(super) async fn begin(
    State(app): State<Arc<App>>,
    request: Request,
) -> Result<Response, ApiError> {
    let secret = bearer(request.headers()).map(str::to_owned);
    let (secret, set) = (
        secret.ok_or_else(|| ApiError::new(Code::Unauthorized, "signing in takes a key"))?,
        setting(&request),
    );
    let mut job = app
        .admit(request, KeyRole::Admin)
        .await?
        .start(move |engine, _, _| Ok(engine.sign_in(&secret)?));
    Ok(set(&job.finish().await?, SESSION_LIFE.as_secs()))
}

pub(super) async fn end(
    State(app): State<Arc<App>>,
    request: Request,
) -> Result<Response, ApiError> {
    let (token, set) = (token(&request)?.unwrap_or_default().to_owned(), setting(&request));
    app.admit(request, KeyRole::Admin)
        .await?
        .start(move |engine, _, _| Ok(engine.sign_out(&token)?))
        .finish()
        .await?;
    Ok(set("", 0))
}

/// What stands in place of any page until its reader has signed in.
pub(super) fn form(t: Lang) -> Markup {
    let refused = t.of("That is not an admin key that is in force.", "这不是有效的管理员密钥。");
    html! {
        form #sign-in .card.narrow method="post" data-refused=(refused) {
            h1 { (t.of("Sign in", "登录")) }
            label.field {
                span { (t.of("Admin key", "管理员密钥")) }
                input #key type="password" autocomplete="current-password" placeholder="sk-cue-…" required autofocus;
            }
            p.problem role="alert" {}
            button.primary { (t.of("Sign in", "登录")) }
            p.quiet {
                (t.of(
                    "The server printed one when it first started. This makes another:",
                    "服务器首次启动时打印过一个密钥。也可以新建一个：",
                ))
            }
            code.command { "cuecard keys create NAME --role admin" }
        }
    }
}
