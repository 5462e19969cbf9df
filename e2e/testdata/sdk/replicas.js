// Replicas of a service with no instance id, from the Node.js SDK. Prints the number of observations.
// Usage: node replicas.js ENDPOINT

const {OTLPMetricExporter} = require("@opentelemetry/exporter-metrics-otlp-http");
const {resourceFromAttributes} = require("@opentelemetry/resources");
const {MeterProvider, PeriodicExportingMetricReader} = require("@opentelemetry/sdk-metrics");
const {setTimeout: sleep} = require("node:timers/promises");

let observations = 0;

function start() {
  const exporter = new OTLPMetricExporter({url: process.argv[2]});
  const provider = new MeterProvider({
    resource: resourceFromAttributes({"service.name": "node"}),
    readers: [new PeriodicExportingMetricReader({exporter, exportIntervalMillis: 3_600_000})],
  });
  const durations = provider.getMeter("shop").createHistogram("http.server.request.duration", {unit: "s"});
  const record = (n, route) => {
    for (let i = 0; i < n; i++, observations++) durations.record(0.1, {"http.route": route});
  };
  return {provider, record};
}

async function main() {
  const replicas = [start(), start(), start()];
  for (let round = 0; round < 6; round++) {
    if (round === 3) {
      await replicas[0].provider.shutdown();
      replicas[0] = start();
    }
    for (const [n, replica] of replicas.entries()) {
      replica.record(50, "/");
      if (round === 4 && n === 1) replica.record(5000, "/import");
      // The SDK's clock has milliseconds, and a start time is that of the first measurement.
      await sleep(5);
      await replica.provider.forceFlush();
    }
    await sleep(400);
  }
  await Promise.all(replicas.map(replica => replica.provider.shutdown()));
  console.log(observations);
}

main();
