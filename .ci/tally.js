// Reads Vitest's JSON report, and fails if any test did not run.
import { readFileSync } from 'node:fs';

const tests = JSON.parse(readFileSync(process.argv[2], 'utf8')).testResults.flatMap((file) => file.assertionResults);
const count = (status) => tests.filter((test) => test.status === status).length;
const skipped = tests.filter(({ status }) => status !== 'passed' && status !== 'failed');
for (const { fullName } of skipped) console.error(`Skipped: ${fullName}`);
console.log(`${count('passed')} passed, ${count('failed')} failed, ${skipped.length} skipped`);
process.exitCode = tests.length > 0 && count('passed') === tests.length ? 0 : 1;
