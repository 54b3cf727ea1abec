import type { extractContracts } from '../../../lib/contracts/extract.ts';
import type { Handlers } from '../route.ts';

export const extractHandlers: Handlers<typeof extractContracts> = {
  'POST /extract': ({ gateway, caller, body }) => gateway.extractor.extract(caller, body),
};
