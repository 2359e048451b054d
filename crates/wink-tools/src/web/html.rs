//! A page as Markdown.

use std::iter::successors;
use std::rc::Rc;

use htmd::HtmlToMarkdown;
use html5ever::tendril::TendrilSink;
use html5ever::{ParseOpts, parse_document};
use markup5ever_rcdom::{Handle, NodeData, RcDom};
use url::Url;

/// Parsing takes time by the square of the depth, and converting takes stack.
const MAX_DEPTH: usize = 200;
const TOO_DEEP: &str = "The page nests its elements more than 200 deep, and cannot be read.";
const SKIPPED: [&str; 6] = ["script", "style", "noscript", "template", "svg", "iframe"];

pub(super) fn to_markdown(
    mut html: &str,
    url: &Url,
    is_cancelled: impl Fn() -> bool,
) -> Result<String, &'static str> {
    let dom = RcDom::default();
    let document = Rc::clone(&dom.document);
    let mut parser = parse_document(dom, ParseOpts::default());
    while !html.is_empty() {
        let chunk;
        (chunk, html) = html.split_at(html.floor_char_boundary(8 << 10));
        parser.process(chunk.into());
        let open =
            successors(Some(Rc::clone(&document)), |node| node.children.borrow().last().cloned());
        if open.count() > MAX_DEPTH || is_cancelled() {
            return Err(TOO_DEEP);
        }
    }
    let _dom = parser.finish();
    let mut base = url.clone();
    let mut pending = vec![(Rc::clone(&document), 0)];
    while let Some((node, depth)) = pending.pop() {
        if depth > MAX_DEPTH {
            return Err(TOO_DEEP);
        }
        resolve_links(&node, &mut base);
        pending
            .extend(node.children.borrow().iter().rev().map(|child| (Rc::clone(child), depth + 1)));
    }
    Ok(HtmlToMarkdown::builder().skip_tags(SKIPPED.to_vec()).build().tree_to_markdown(&document))
}

/// Makes its links whole, so that they can be fetched. An image that is written into the page is dropped.
fn resolve_links(node: &Handle, base: &mut Url) {
    let NodeData::Element { name, attrs, .. } = &node.data else { return };
    for link in attrs.borrow_mut().iter_mut().filter(|it| matches!(&*it.name.local, "href" | "src"))
    {
        let whole = base.join(&link.value).ok().filter(|it| it.scheme() != "data");
        link.value = whole.as_ref().map_or("", Url::as_str).into();
        if let Some(whole) = whole.filter(|_| &*name.local == "base") {
            *base = whole;
        }
    }
}
