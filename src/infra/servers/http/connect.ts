import type { EndpointsConfig, OpenapiConfig } from '../../../config/api-servers.ts';
import type { Connect } from '../connect-context.ts';
import { HttpConnection } from './connection.ts';
import { endpointOperation } from './endpoints.ts';
import { RESERVED_HEADER } from './request.ts';

/** Connects to an HTTP API. It is sent nothing until a tool is called, as no request is known to be harmless. */
export const connect: Connect<OpenapiConfig | EndpointsConfig> = async (config, context) => {
  const { credentials } = context;
  const isReserved = (header: string): boolean => RESERVED_HEADER.test(header) || credentials.owns(header);
  const operations =
    'openapi' in config
      ? await (await import('./openapi/operations.ts')).loadOperations(config, context, isReserved)
      : Object.entries(config.endpoints).map(([name, endpoint]) => endpointOperation(name, endpoint, config.base_url));
  for (const { definition, parameters } of operations) {
    const header = parameters.find((parameter) => parameter.in === 'header' && isReserved(parameter.name));
    if (header)
      throw new Error(`The endpoint ${definition.name} may not take the header ${header.name} from an argument.`);
  }
  await credentials.verify();
  return new HttpConnection(context, operations, config.max_response);
};
