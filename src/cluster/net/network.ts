/** Connections between nodes. A link delivers whole messages in order, until it closes. */

export interface Link {
  send(message: Uint8Array): void;
  close(): void;
}

export interface LinkEvents {
  /** Some bytes came: a long message can take more than a link may be silent for. */
  heard(): void;
  received(message: Uint8Array): void;
  /** It is also called when the link could not be made. */
  closed(): void;
}

export interface Network {
  /** Resolves with the address at which other nodes reach this one. */
  listen(accept: (link: Link) => LinkEvents): Promise<string>;
  /** Messages may be sent at once. */
  connect(address: string, events: LinkEvents): Link;
  stopListening(): void;
}
