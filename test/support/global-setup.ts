import { findPostgres, startPostgres } from './postgres.ts';

export default async function setup(project) {
  const bin = findPostgres();
  if (!bin && !process.env.TASKWARD_TEST_POSTGRES) {
    console.warn('PostgreSQL is not installed, so its suites are skipped. Set PG_BIN to the folder that holds initdb.');
  }
  const own = bin && !process.env.TASKWARD_TEST_POSTGRES ? await startPostgres(bin) : undefined;
  project.provide('postgres', process.env.TASKWARD_TEST_POSTGRES ?? own?.url ?? '');
  return () => own?.remove();
}
