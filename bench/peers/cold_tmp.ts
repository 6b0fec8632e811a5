// cold scatter: N docs, server restarted, 100 in flight
import { ServerProcess } from "./server_process.ts";
import { connectAs, SHARED } from "./systems/postern.ts";
import { sampleDocument } from "./system.ts";
const N=+(Deno.env.get("N")??60000);
await using server = await ServerProcess.start("postern");
const c = await connectAs(server.url,"owner");
const spaces = await Promise.all([0,1,2,3].map(()=>c.createSpace(SHARED)));
const cell=(i:number)=>c.cell<any>(spaces[i%4],`d${Math.imul(i,2654435761)>>>0}`);
const run=async(name:string,count:number,f:(i:number)=>Promise<void>)=>{let n=0;const L:number[]=[];const t=performance.now();
await Promise.all(Array.from({length:100},async()=>{while(n<count&&performance.now()-t<7000){const a=performance.now();await f(n++);L.push(performance.now()-a)}}));
L.sort((a,b)=>a-b);console.log(name,(n/(performance.now()-t)*1000).toFixed(0),"/s p50",L[L.length>>1].toFixed(1),"p99",L[L.length*.99|0].toFixed(1),"max",L.at(-1)!.toFixed(1));return n};
const made=await run("create",N,i=>cell(i).set(sampleDocument()));
await run("scatter",30000,i=>cell(Math.random()*made|0).key("n").set(i));
await c.close();
