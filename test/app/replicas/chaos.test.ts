import { expect, test } from 'vitest';
import { runChaos } from '../../../bench/support/chaos.ts';
import { findPostgres } from '../../support/postgres.ts';

const bin = findPostgres();

test.skipIf(!bin)(
  'five replicas keep every promise through kills, freezes and a crash of the database',
  { timeout: 150_000 },
  async () => {
    const { broken, counts, takeovers } = await runChaos(bin, 80, 2);
    expect(Object.entries(broken).filter(([, cases]) => cases.length > 0)).toEqual([]);
    expect(counts).toMatchObject({ runs: 80, journals: 80 });
    expect(counts.refusedByCap).toBeGreaterThan(0);
    expect(Object.values(takeovers).flat().length).toBeGreaterThan(0);
  },
);
