import { type Command, Option } from 'commander';

export interface ConfigOptions {
  config?: string;
}

export interface ClientOptions extends ConfigOptions {
  url?: string;
  json?: boolean;
}

export function withConfig(command: Command): Command {
  return command.addOption(
    new Option('-c, --config <file>', 'the config file (default: taskward.yaml)').env('TASKWARD_CONFIG'),
  );
}

export function withGatewayUrl(command: Command): Command {
  return withConfig(command).addOption(
    new Option('--url <url>', 'a gateway elsewhere; its key is read from TASKWARD_KEY').env('TASKWARD_URL'),
  );
}

/** The options of a command that talks to a gateway and prints its answer. */
export function asClient(command: Command): Command {
  return withGatewayUrl(command).option('--json', 'print JSON');
}
