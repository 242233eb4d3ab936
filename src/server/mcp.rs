//! The endpoints that have a tool's name, as an MCP server: on standard input and output, or at `/mcp`.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::{Method, request::Parts};
use axum::response::{IntoResponse, Response};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;

use super::arguments::Extras;
use super::blocking;
use super::caller::Caller;
use super::endpoint::Endpoint;
use super::http::Served;
use super::request::Parsed;
use super::routes::ENDPOINTS;
use crate::domain::error::{Error, Result};
use crate::domain::json::{Arguments, check_values};
use crate::domain::limits;
use crate::domain::text::words;
use crate::engine::{Cover, Session};

pub const SKILL: &str = include_str!("../../assets/skill/SKILL.md");
/// How long a tool that waits does so, unless it is told. Clients give up on a call after about a minute.
const WAIT: Duration = Duration::from_secs(30);

#[derive(Clone)]
enum Tools {
    /// One client's. A tool that waits takes a thread.
    OverStdio(Session),
    OverHttp(Served, Caller),
}

/// Serves one client, until it closes standard input.
pub fn over_stdio(session: Session) -> Result<()> {
    session.require_agent("loupe mcp")?;
    let runtime = super::runtime()?;
    if let Some(engine) = session.engine().cloned() {
        runtime.spawn(async move {
            loop {
                tokio::time::sleep(Duration::from_secs(1)).await;
                tokio::task::block_in_place(|| engine.deliver());
            }
        });
    }
    let served = runtime.block_on(async {
        match Tools::OverStdio(session).serve(rmcp::transport::stdio()).await {
            Ok(running) => running.waiting().await.map(drop).map_err(|cause| cause.to_string()),
            Err(cause) => Err(cause.to_string()),
        }
    });
    runtime.shutdown_timeout(Duration::from_secs(1));
    served.map_err(|cause| {
        Error::invalid(format!("No MCP client was served ({cause}). This command is for an agent to start."))
    })
}

/// Nothing is kept between requests, so each is checked by its own token.
pub(super) async fn over_http(State(served): State<Served>, request: Request) -> Result<Response> {
    let (head, body): (Parts, _) = request.into_parts();
    let mut caller = served.admit(&head.headers, None).await?;
    caller.look_up(|session| session.require_agent("/mcp")).await?;
    let checked = |text: &str| check_values(text).map(|()| text.to_owned());
    let Parsed { value, memory: _reserved } = caller.json_body(&head, body, checked).await?;
    // The check of the Host header guards servers that take no token.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(limits::REQUEST_BYTES)
        .disable_allowed_hosts();
    let tools = Tools::OverHttp(served, caller.clone());
    let service =
        StreamableHttpService::new(move || Ok(tools.clone()), Arc::new(NeverSessionManager::default()), config);
    let response = service.handle(Request::from_parts(head, Body::from(value))).await.into_response();
    let (head, body) = response.into_parts();
    if body.size_hint().exact().is_none() {
        return Ok(Response::from_parts(head, body));
    }
    let bytes = axum::body::to_bytes(body, usize::MAX).await.map_err(|cause| Error::internal(cause.to_string()))?;
    let can_refuse = false;
    Ok(Response::from_parts(head, caller.json_reply(bytes, can_refuse)?.into_body()))
}

fn describe(endpoint: &Endpoint) -> Option<Tool> {
    let is_covered = endpoint.about.cover != Cover::Never;
    let tool = Tool::new(endpoint.tool?, endpoint.summary, endpoint.described_shape().schema());
    Some(tool.with_annotations(ToolAnnotations::new().read_only(endpoint.verb == Method::GET).destructive(is_covered)))
}

/// MCP's parser has read the numbers already. One that it had to round is refused, and never stored so.
fn check_exact(value: &Value) -> Result<()> {
    match value {
        Value::Number(number) if number.is_f64() && number.as_f64().is_some_and(|it| it.abs() >= 2f64.powi(53)) => {
            Err(Error::invalid(format!(
                "A number near {number} is too long to pass through MCP exactly. Send it as a string."
            )))
        }
        Value::Array(items) => items.iter().try_for_each(check_exact),
        Value::Object(entries) => entries.values().try_for_each(check_exact),
        _ => Ok(()),
    }
}

impl Tools {
    async fn call(&self, endpoint: &'static Endpoint, arguments: Value) -> Result<String> {
        check_exact(&arguments)?;
        let text = arguments.to_string();
        limits::check_bytes("The request", text.len(), limits::REQUEST_BYTES)?;
        let (arguments, extras) = endpoint.shape.read(Vec::new(), Arguments::parse(&text)?)?;
        let wait = endpoint.can_wait.then(|| extras.wait.unwrap_or(WAIT));
        match self {
            Self::OverHttp(served, caller) => {
                if endpoint.about.is_read {
                    // Once the reply is inside MCP's own, it can no longer be refused for lack of room.
                    caller.capacity.temporary_file(&caller.share, 0)?;
                }
                let run = move |session: &Session| (endpoint.run)(session, &arguments, None);
                served.answer(caller.clone(), endpoint.about, Extras { wait, ..extras }, run).await
            }
            Self::OverStdio(session) => {
                let session = session.under(extras.mandate);
                Ok(blocking(move || (endpoint.run)(&session, &arguments, wait)).await?.json)
            }
        }
    }
}

fn instructions() -> &'static str {
    SKILL.rsplit_once("\n---\n").map_or(SKILL, |(_, body)| body).trim()
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("loupe", env!("CARGO_PKG_VERSION")))
            .with_instructions(instructions())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(ENDPOINTS.iter().filter_map(describe).collect()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let endpoint = ENDPOINTS.iter().find(|endpoint| endpoint.tool == Some(&call.name)).ok_or_else(|| {
            let nearest = words::nearest(&call.name, ENDPOINTS.iter().filter_map(|endpoint| endpoint.tool));
            ErrorData::invalid_params(format!("There is no tool '{}'.{nearest}", words::excerpt(&call.name)), None)
        })?;
        let (text, make): (_, fn(_) -> CallToolResult) =
            match self.call(endpoint, call.arguments.unwrap_or_default().into()).await {
                Ok(reply) => (reply, CallToolResult::success),
                Err(error) => (error.body().to_string(), CallToolResult::error),
            };
        // The text is exact. The structured form is left out where it would not be.
        let structured = serde_json::from_str(&text).ok().filter(|value| check_exact(value).is_ok());
        let mut result = make(vec![ContentBlock::text(text)]);
        result.structured_content = structured;
        Ok(result.into())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_instructions_fit_in_what_claude_code_reads_of_them() {
        assert!(super::instructions().starts_with("# Working") && super::instructions().chars().count() <= 2_048);
    }
}
