//! Reading a list page by page. A list that is over the limits is an error, never cut short.

use reqwest::Method;
use reqwest::header::{HeaderMap, LINK};
use serde::de::DeserializeOwned;
use url::Url;

use super::request::{MAX_BYTES, Request};
use crate::{ForgeError, ForgeKind};

const MAX_PAGES: usize = 100;
const MAX_LIST_BYTES: usize = 4 * MAX_BYTES;

pub(crate) struct Pages<'a> {
    first: Request<'a>,
    next: Option<Request<'a>>,
    count: usize,
}

impl<'a> Request<'a> {
    pub(crate) fn pages(self) -> Pages<'a> {
        let first = match self.api.kind {
            ForgeKind::Gitea => self.query("limit", "50"),
            ForgeKind::GitHub | ForgeKind::GitLab => self.query("per_page", "100"),
        };
        Pages { next: Some(first.clone().query("page", "1")), first, count: 0 }
    }

    /// The items of all pages.
    pub(crate) async fn list<T: DeserializeOwned>(self) -> Result<Vec<T>, ForgeError> {
        let mut pages = self.pages();
        let mut items = Vec::new();
        let mut total = 0;
        while let Some((page, bytes)) = pages.next_with_size().await? {
            items.extend(page);
            total += bytes;
            if total > MAX_LIST_BYTES {
                return Err(pages.too_large(format!("{} MiB", MAX_LIST_BYTES >> 20)));
            }
        }
        Ok(items)
    }
}

impl Pages<'_> {
    pub(crate) async fn next<T: DeserializeOwned>(&mut self) -> Result<Option<Vec<T>>, ForgeError> {
        Ok(self.next_with_size().await?.map(|(items, _)| items))
    }

    async fn next_with_size<T: DeserializeOwned>(
        &mut self,
    ) -> Result<Option<(Vec<T>, usize)>, ForgeError> {
        let Some(mut request) = self.next.take() else { return Ok(None) };
        if self.count == MAX_PAGES {
            return Err(self.too_large(format!("{MAX_PAGES} pages")));
        }
        let answer = request.read().await?;
        // Gitea writes some empty lists as `null`.
        let items = request.parse::<Option<Vec<T>>>(&answer)?.unwrap_or_default();
        self.count += 1;

        let numbered = || self.first.clone().query("page", &(self.count + 1).to_string());
        self.next = if let Some(link) = next_link(&answer.headers, &request.url) {
            // Only the query is taken. Behind a proxy the link may name another host.
            request.url.set_query(link.query());
            Some(request)
        } else if request.api.kind == ForgeKind::Gitea {
            // Some of its lists have no links, and an administrator can make pages shorter.
            (!items.is_empty() && !answer.headers.contains_key(LINK)).then(numbered)
        } else {
            answer.headers.get("x-next-page").is_some_and(|page| !page.is_empty()).then(numbered)
        };
        Ok(Some((items, answer.body.len())))
    }

    fn too_large(&self, limit: String) -> ForgeError {
        ForgeError::TooLarge { request: self.first.describe(&Method::GET), limit }
    }
}

fn next_link(headers: &HeaderMap, base: &Url) -> Option<Url> {
    let values = headers.get_all(LINK).into_iter().filter_map(|value| value.to_str().ok());
    let mut links = values.flat_map(|value| value.split('<')).filter_map(|it| it.split_once('>'));
    let is_next = |parameter: &str| matches!(parameter.trim(), "rel=\"next\"" | "rel=next");
    let (target, _) = links.find(|(_, parameters)| parameters.split([';', ',']).any(is_next))?;
    base.join(target).ok()
}
