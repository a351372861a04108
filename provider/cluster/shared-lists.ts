import { cached } from "../objects/collections";
import type { Listing, Reader } from "./cluster";

type Offers = Map<string, Promise<Listing>>;

/** For each connection, what has been offered to each teardown that is still in its first scan. */
const waiting = new Map<string, Set<Offers>>();

/**
 * Lets the teardowns of one process share the lists of their first scans. Each is offered only the lists that begin
 * after it has joined, so it sees every write that was finished by then, whoever made it. It must leave before it
 * writes anything itself.
 */
export class SharedLists {
  private readonly offers: Offers = new Map();
  private readonly peers: Set<Offers>;

  /** Equal values of `connection` must mean the same cluster, and the same rights in it. */
  constructor(connection: string) {
    this.peers = cached(waiting, connection, () => new Set()).add(this.offers);
  }

  /** A reader that takes what is offered, and offers each list that it begins. */
  over(reader: Reader): Reader {
    return {
      server: reader.server,
      authorities: reader.authorities,
      namespace: reader.namespace,
      now: () => reader.now(),
      discover: (...args) => reader.discover(...args),
      get: (...args) => reader.get(...args),
      tryDelete: reader.tryDelete?.bind(reader),
      watch: (...args) => reader.watch(...args),
      list: (kind, options) => {
        const key = JSON.stringify([reader.server, kind, options]);
        const offered = this.offers.get(key);
        this.offers.delete(key);
        // The other's failure may be its own, such as an interruption.
        if (offered) return offered.catch(() => reader.list(kind, options));
        const listing = reader.list(kind, options);
        for (const peer of this.peers) if (peer !== this.offers) peer.set(key, listing);
        return listing;
      },
    };
  }

  leave(): void {
    this.peers.delete(this.offers);
    this.offers.clear();
  }
}
