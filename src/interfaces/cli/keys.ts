import { text } from 'node:stream/consumers';
import type { Command } from 'commander';

async function make(name: string, { role, json }: { role: string; json?: boolean }): Promise<void> {
  const [{ randomSecret }, { hashOfSecret }, values] = await Promise.all([
    import('../../infra/store/signing/secrets.ts'),
    import('../../config/access.ts'),
    import('../../config/values.ts'),
  ]);
  for (const given of [name, role]) {
    const { error } = values.name.safeParse(given);
    if (error) throw new Error(`"${given}": ${error.issues[0]?.message}`);
  }
  const secret = randomSecret('twk_');
  const hash = hashOfSecret(secret);
  if (json) return console.log(JSON.stringify({ name, role, secret, hash }));
  console.log(`The secret, which is shown only now:\n\n  ${secret}\n\nAdd this under \`keys\` in the config:\n`);
  console.log(`  "${name}": { hash: "${hash}", role: "${role}" }`);
}

async function hash(): Promise<void> {
  const { hashOfSecret, keySecret } = await import('../../config/access.ts');
  const { data, error } = keySecret.safeParse((await text(process.stdin)).trim());
  if (error) throw new Error(`Standard input: ${error.issues[0]?.message}.`);
  console.log(hashOfSecret(data));
}

const EXAMPLES = `
Examples:
  taskward keys new helpdesk --role support
  taskward keys hash < helpdesk.key`;

export function addKeys(program: Command): void {
  const keys = program
    .command('keys')
    .description('make keys that the config holds only the hashes of')
    .addHelpText('afterAll', EXAMPLES);
  keys
    .command('new <name>')
    .description('make a secret, and print it with its line for the config')
    .requiredOption('--role <role>', "the key's role")
    .option('--json', 'print JSON')
    .action(make);
  keys.command('hash').description('print the hash of the secret on standard input').action(hash);
}
