//! Reads the XML of IAM, STS, EC2, S3 and CloudFormation.

use emr_sim_simulator::TagMap;
use roxmltree::Node;

/// Returns the first element of this name, at any depth under a node.
pub(super) fn find<'a, 'input>(node: Node<'a, 'input>, name: &str) -> Option<Node<'a, 'input>> {
    node.descendants().find(|inner| inner.has_tag_name(name))
}

/// Returns the text of every element of this name under a node.
pub(crate) fn texts<'a>(node: Node<'a, '_>, element: &str) -> impl Iterator<Item = &'a str> {
    let named = node
        .descendants()
        .filter(move |inner| inner.has_tag_name(element));
    named.filter_map(|inner| inner.text())
}

/// Returns the text of a node's own member.
pub(super) fn member<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.children()
        .find(|child| child.has_tag_name(name))?
        .text()
}

/// Returns the items of the first list of this name under a node.
pub(super) fn list<'a, 'input>(node: Node<'a, 'input>, name: &str) -> Vec<Node<'a, 'input>> {
    find(node, name).map_or(Vec::new(), |found| {
        found.children().filter(Node::is_element).collect()
    })
}

/// Returns a resource's tags. Each service has its own names for the list, a key and a value.
pub(super) fn tags(resource: Node, [list_name, key, value]: [&str; 3]) -> TagMap {
    let pair = |tag| {
        let value = member(tag, value).unwrap_or_default();
        Some((member(tag, key)?.to_owned(), value.to_owned()))
    };
    list(resource, list_name)
        .into_iter()
        .filter_map(pair)
        .collect()
}
