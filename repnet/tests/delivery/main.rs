//! Priority, properties and remote calls, through real servers and clients.

mod budget;
mod collections;
mod components;
mod conditions;
mod departures;
mod foreign_types;
mod messages;
mod notifications;
mod priority;
mod rates;
mod references;
mod reliable_calls;
mod results;
mod routing;
mod statistics;
mod support;
mod ties;
mod unreliable_calls;
mod validation;
mod values;
