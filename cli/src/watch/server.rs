//! An HTTP server with limits, since anyone who can reach the port may talk to it.

use anyhow::Result;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::{Request, Response};
use hyper_util::rt::{TokioIo, TokioTimer};
use std::collections::VecDeque;
use std::convert::Infallible;
use std::time::Duration;
use tokio::task::JoinHandle;

/// The request line and all headers. Browsers send every cookie of localhost with them.
const MAX_HEAD_BYTES: usize = 32 << 10;
const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
/// The oldest makes way, so that idle callers cannot lock the page's owner out.
const MAX_CONNECTIONS: usize = 64;

/// Answers requests on a thread of its own until the process ends.
pub fn spawn<F: Future<Output = Response<String>> + Send + 'static>(
    listener: std::net::TcpListener,
    answer: impl Fn(Request<Incoming>) -> F + Clone + Send + 'static,
) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    listener.set_nonblocking(true)?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    let accept_all = async move {
        let mut open = VecDeque::<JoinHandle<_>>::new();
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            open.retain(|connection| !connection.is_finished());
            if open.len() == MAX_CONNECTIONS {
                open.pop_front().inspect(JoinHandle::abort);
            }
            let answer = answer.clone();
            let service = hyper::service::service_fn(move |request| {
                let response = answer(request);
                async { Ok::<_, Infallible>(response.await) }
            });
            let connection = http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(HEAD_TIMEOUT)
                .max_buf_size(MAX_HEAD_BYTES)
                .serve_connection(TokioIo::new(stream), service);
            open.push_back(tokio::spawn(connection));
        }
    };
    std::thread::Builder::new()
        .name("watch page".into())
        .spawn(move || runtime.block_on(accept_all))?;
    Ok(())
}
