use repnet_reppropagate::Replicate;

#[derive(Default)]
struct Texture;

#[derive(Replicate, Default)]
struct Sprite {
    texture: Texture,
    #[net(location)]
    place: String,
}

fn main() {}
