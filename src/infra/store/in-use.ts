/** The cause of a failure to open a store that serves one process, while another has it. */
export class StoreInUse extends Error {}
