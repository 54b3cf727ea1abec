import { setTimeout as sleep } from 'node:timers/promises';
import { type Postgres, queryPostgres } from '../../test/support/postgres.ts';
import type { Cluster, Replica } from './cluster.ts';

/** Longer than a lease, so that the others take over. */
const FREEZE_MS = 7500;

export type FaultSignal = 'SIGKILL' | 'SIGSTOP';

/** Injects faults into a cluster and its database. Each method resolves once what it broke has recovered. */
export class Faults {
  /** The signals that were sent, by the id of the process that got them. */
  readonly signals = new Map<string, { signal: FaultSignal; at: number }[]>();
  frozen = 0;
  restarts = 0;
  readonly #cluster: Cluster;
  readonly #postgres: Postgres;

  constructor(cluster: Cluster, postgres: Postgres) {
    this.#cluster = cluster;
    this.#postgres = postgres;
  }

  /** Even rounds hit two runners and a gateway at once. Odd ones crash the database under a frozen gateway. */
  async round(number: number): Promise<void> {
    const { gateways } = this.#cluster;
    const gateway = gateways[(number >> 1) % gateways.length] as Replica;
    const [first, second] = await this.#busiestRunners();
    if (number % 2 === 0) await Promise.all([this.#kill(first), this.#freeze(second), this.#kill(gateway)]);
    // Every other outage outlasts all the leases.
    else await Promise.all([this.#restartDatabase(number % 4 === 1 ? 500 : 6000), this.#freeze(gateway, 3000)]);
  }

  /** Waits for two runners to hold runs, unless the runs have all ended. */
  async #busiestRunners(): Promise<[Replica, Replica]> {
    for (const deadline = Date.now() + 3000; ; await sleep(50)) {
      const holders = await queryPostgres(this.#postgres.url, 'select process from runs where process is not null');
      const held = ({ id }: Replica): number => holders.filter(({ process }) => process === id).length;
      const busiest = this.#cluster.runners.toSorted((one, other) => held(other) - held(one)) as [Replica, Replica];
      if (held(busiest[1]) > 0 || Date.now() > deadline) return busiest;
    }
  }

  async #kill(replica: Replica): Promise<void> {
    const { id } = replica;
    this.#note(replica, 'SIGKILL');
    await replica.kill();
    await replica.start();
    // Waits for the runs to move, since a database outage before then would be counted in their takeover time.
    const holds = (): Promise<unknown[]> =>
      queryPostgres(this.#postgres.url, 'select from runs where process = $1', [id]);
    for (const deadline = Date.now() + 15_000; Date.now() < deadline && (await holds()).length > 0;) await sleep(200);
  }

  async #freeze(replica: Replica, ms = FREEZE_MS): Promise<void> {
    this.#note(replica, 'SIGSTOP');
    this.frozen++;
    replica.signal('SIGSTOP');
    await sleep(ms);
    replica.signal('SIGCONT');
    await sleep(200);
    this.frozen--;
  }

  async #restartDatabase(downMs: number): Promise<void> {
    this.restarts++;
    await this.#postgres.crash();
    await sleep(downMs);
    await this.#postgres.start();
  }

  #note({ id }: Replica, signal: FaultSignal): void {
    this.signals.set(id, [...(this.signals.get(id) ?? []), { signal, at: Date.now() }]);
  }
}
