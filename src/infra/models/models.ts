import type { LiveConfig } from '../../config/live.ts';
import { entry } from '../../config/load.ts';
import type { ModelConfig } from '../../config/models.ts';
import { getOrCreate } from '../../lib/group-by.ts';
import { refuse } from '../../lib/refusal.ts';
import { didYouMean } from '../../lib/suggest.ts';
import { ProviderHttpClient } from './http-client.ts';
import { RemoteModel } from './remote.ts';
import type { Model } from './types.ts';

/** The models of the config in force. A provider's library is loaded when one of its models is first asked. */
export class Models {
  readonly #config: LiveConfig;
  readonly #http = new ProviderHttpClient();
  readonly #made = new WeakMap<ModelConfig, Model>();

  constructor(config: LiveConfig) {
    this.#config = config;
  }

  /** An entry of `models`, or with no name, `model`. */
  get(name?: string): Model {
    const { model, models } = this.#config.current;
    const settings = name === undefined ? model : entry(models, name);
    if (!settings && name !== undefined)
      throw refuse('invalid_request', `There is no model "${name}".${didYouMean(name, Object.keys(models))}`);
    if (!settings)
      throw refuse('model_not_configured', 'No default model is set up.', {
        hint: 'Give the config a `model:` and its API key, or set TASKWARD_MODEL_URL to a local server such as http://127.0.0.1:8080/v1.',
      });
    return getOrCreate(this.#made, settings, () => new RemoteModel(settings, this.#http));
  }

  /** Cuts off the requests in flight. */
  close(): Promise<void> {
    return this.#http.close();
  }
}
