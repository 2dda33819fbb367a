/** Consistent hashing, in its rendezvous form: a node that comes or goes changes only the keys that it gains or had. */
import { crc32 } from 'node:zlib';

/** A CRC is linear, so its bits are mixed before they are compared. */
function weight(key: number, node: string): number {
  let bits = crc32(node, key);
  bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return bits ^ (bits >>> 16);
}

/** The first `count` choices for a key, best first. */
export function choose<Node extends { readonly id: string }>(
  key: string,
  nodes: readonly Node[],
  count: number,
): Node[] {
  const seed = crc32(key);
  return nodes
    .map((node) => ({ node, weight: weight(seed, node.id) }))
    .sort((a, b) => b.weight - a.weight)
    .slice(0, count)
    .map(({ node }) => node);
}
