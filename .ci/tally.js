// Reads Vitest's JSON report, and fails if any test did not run. Only in a clone that has no ../shared may the tests
// that replay its data sets be skipped, and their names say so.
import { existsSync, readFileSync } from 'node:fs';

const OUTSIDE_DATA = '(on outside data)';
const hasData = existsSync(new URL('../../shared', import.meta.url));

const tests = JSON.parse(readFileSync(process.argv[2], 'utf8')).testResults.flatMap((file) => file.assertionResults);
const count = (status) => tests.filter((test) => test.status === status).length;
const skipped = tests.filter(({ status }) => status !== 'passed' && status !== 'failed');
const unexcused = skipped.filter(({ fullName }) => hasData || !fullName.includes(OUTSIDE_DATA));
for (const { fullName } of unexcused) console.error(`Skipped: ${fullName}`);
const excuse =
  skipped.length > unexcused.length ? `, ${skipped.length - unexcused.length} of them for want of ../shared` : '';
console.log(`${count('passed')} passed, ${count('failed')} failed, ${skipped.length} skipped${excuse}`);
process.exitCode = count('passed') > 0 && count('failed') === 0 && unexcused.length === 0 ? 0 : 1;
